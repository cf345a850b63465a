import { LabError } from "../../base/errors";
import { PALETTE, tint } from "../palette";
import { Figure, present } from "./figure";
import { axisSuffix, BARE_AXIS, domain, label, plain, sheet, textWidth } from "./spec";

export interface AttentionMap {
  /** [chain position][token of the query], from 0 to 1. A row may stop at its own position. */
  weights: number[][];
  /** The true parents of each chain position, as columns. */
  dag: number[][];
  /** A name for each column. */
  labels: string[];
  title: string;
}

const GAP = 44;
const MOST_WIDTH = 800;
const [SHADE, OUTLINE] = [PALETTE[0], PALETTE[1]];
const KEY = "Shade: attention paid to a token of the query. Outline: a true parent.";

function checkMap({ weights, dag, labels }: AttentionMap): void {
  const fits =
    weights.length > 0 &&
    weights.length === dag.length &&
    weights.every((row) => row.length <= labels.length) &&
    dag.flat().every((parent) => parent < labels.length);
  if (fits) return;
  throw new LabError(
    "weights and dag need a row for each chain position, and labels a name for each column.",
  );
}

function cellsOf({ weights, dag }: AttentionMap): Cell[] {
  return weights.flatMap((row, y) =>
    row.map((weight, x) => ({
      x,
      y,
      weight: Number(weight.toFixed(3)),
      isParent: dag[y].includes(x),
    })),
  );
}

interface Cell {
  x: number;
  y: number;
  weight: number;
  isParent: boolean;
}

function square({ x, y, weight, isParent }: Cell, suffix: string): object {
  const reach = isParent ? 0.45 : 0.48;
  return {
    type: "rect",
    layer: "below",
    xref: `x${suffix}`,
    yref: `y${suffix}`,
    x0: x - reach,
    x1: x + reach,
    y0: y - reach,
    y1: y + reach,
    fillcolor: tint(SHADE, 0.04 + 0.76 * Math.min(weight, 1)),
    line: { color: OUTLINE, width: isParent ? 2.5 : 0 },
  };
}

function axis(names: string[], placement: object): object {
  const ticks = { tickvals: names.map((_, i) => i), ticktext: names.map(plain) };
  return { ...BARE_AXIS, ...ticks, showgrid: false, fixedrange: true, ...placement };
}

/** Attention from each chain position to the query's tokens, over the true DAG. */
export function showAttention(given: AttentionMap | AttentionMap[], title?: string): Figure {
  const maps = [given].flat();
  if (maps.length === 0) throw new LabError("There is no attention map to show.");
  maps.forEach(checkMap);
  const heading = title ?? (maps.length === 1 ? maps[0].title : "Attention over the true DAG");
  const hasCaptions = heading !== maps[0].title || maps.length > 1;
  const columns = Math.max(...maps.map(({ labels }) => labels.length));
  const rows = Math.max(...maps.map(({ weights }) => weights.length));
  const size = Math.min(54, Math.floor(((MOST_WIDTH + GAP) / maps.length - GAP) / columns));
  const width = maps.length * (columns * size + GAP) - GAP;
  const [left, right] = [60, Math.max(16, textWidth(KEY) - width)];

  const axes = maps.flatMap(({ labels, weights }, i) => {
    const suffix = axisSuffix(i);
    const span = domain(i, maps.length, columns * size, GAP);
    const positions = weights.map((_, position) => `y${position + 1}`);
    const x = axis(labels, { range: [-0.5, columns - 0.5], domain: span, anchor: `y${suffix}` });
    const y = axis(positions, { range: [rows - 0.5, -0.5], anchor: `x${suffix}` });
    return [
      [`xaxis${suffix}`, x],
      [`yaxis${suffix}`, y],
    ];
  });
  const data = maps.map(cellsOf).map((cells, i) => ({
    x: cells.map(({ x }) => x),
    y: cells.map(({ y }) => y),
    text: cells.map(({ weight }) => weight.toFixed(2).replace(/^0/, "")),
    textfont: { size: Math.min(12, Math.floor(size / 2.6)) },
    mode: "text",
    hoverinfo: "text",
    xaxis: `x${axisSuffix(i)}`,
    yaxis: `y${axisSuffix(i)}`,
  }));
  const captions = maps.map((map, i) =>
    label(map.title, { xref: `x${axisSuffix(i)} domain`, x: 0.5, y: 1, yanchor: "bottom" }),
  );
  const layout = {
    ...sheet(heading, width, rows * size, { l: left, r: right, t: hasCaptions ? 24 : 4, b: 56 }),
    ...Object.fromEntries(axes),
    showlegend: false,
    shapes: maps.flatMap((map, i) => cellsOf(map).map((cell) => square(cell, axisSuffix(i)))),
    annotations: [
      label(KEY, { x: 0, y: 0, xanchor: "left", yanchor: "top", yshift: -28 }),
      label("Predicting", { x: 0, y: 0.5, xanchor: "right", xshift: -30, textangle: -90 }),
      ...(hasCaptions ? captions : []),
    ],
  };
  const table = maps.flatMap((map) =>
    cellsOf(map).map(({ x, y, weight, isParent }) => ({
      panel: map.title,
      position: y + 1,
      token: map.labels[x],
      attention: weight,
      is_parent: isParent,
    })),
  );
  return present(new Figure(heading, { data, layout }, table));
}
