import type { Dag } from "../../generators/dag";
import { GREY, ROLE_COLORS, tint, type Role } from "../palette";
import { element, picture, text } from "./drawing";

const RADIUS = 17;
const SPACING = 58;
const [BASE, HEIGHT] = [104, 146];

/** The name and the role of each node: the inputs, then the chain. */
export function nodesOf(dag: Dag, count: number): { name: string; role: Role }[] {
  const inputs = count - dag.length;
  return Array.from({ length: count }, (_, node) =>
    node < inputs
      ? { name: `x${node + 1}`, role: "input" }
      : { name: `y${node - inputs + 1}`, role: node === count - 1 ? "answer" : "thought" },
  );
}

/** The nodes in a row with `captions` below, and an arc from each parent. `focus` is a chain position. */
export function dagPicture(dag: Dag, captions: string[], focus?: number): string {
  const nodes = nodesOf(dag, captions.length);
  const inputs = nodes.length - dag.length;
  const x = (node: number): number => SPACING * (node + 0.5);
  const top = BASE - RADIUS;

  const arcs = dag.map((parents, position) => {
    const child = inputs + position;
    const isFaded = focus !== undefined && focus !== position;
    const color = isFaded ? tint(GREY, 0.35) : ROLE_COLORS[nodes[child].role];
    const end = x(child) - 4;
    const paths = parents.map((parent) => {
      const peak = Math.round(top - 24 - (88 * (child - parent)) / (nodes.length - 1));
      return `M${x(parent) + 6} ${top}C${x(parent) + 10} ${peak} ${end} ${peak} ${end} ${top - 7}`;
    });
    return (
      element("path", { d: paths.join(""), fill: "none", stroke: color, "stroke-width": 1.6 }) +
      element("path", { d: `M${end - 4} ${top - 8}h8l-4 8z`, fill: color })
    );
  });
  const circles = nodes.map(({ name, role }, node) => {
    const color = ROLE_COLORS[role];
    const look = { fill: tint(color, 0.3), stroke: color, "stroke-width": 1.5 };
    return (
      element("circle", { cx: x(node), cy: BASE, r: RADIUS, ...look }) +
      text(x(node), BASE + 4, name) +
      text(x(node), BASE + RADIUS + 17, captions[node], { "font-size": 12 })
    );
  });
  const sentences = dag.map((parents, position) => {
    const names = parents.map((parent) => nodes[parent].name);
    return `${nodes[inputs + position].name} depends on ${names.join(" and ")}`;
  });
  return picture(sentences.join("; "), SPACING * nodes.length, HEIGHT, [...arcs, ...circles]);
}
