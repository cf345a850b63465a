/** The legend lists colours, line styles and bounds apart, not every combination of them. */
import { columnLabel, valueWords } from "../labels";
import { GREY } from "../palette";
import { heatKey } from "./heatmap";
import type { PlotOptions } from "./options";
import type { Scales } from "./scales";
import { BOUNDS, type Bound, type Point } from "./series";
import { plain, textWidth } from "./spec";
import { boundLine, colorGroup, curveLook } from "./traces";

const LINE_HEIGHT = 20;
const SAMPLE_WIDTH = 56;

interface Entry {
  name: string;
  group: string;
  look: object;
  heading?: string;
}

function boundName(bound: Bound, options: PlotOptions): string {
  const source = options[bound];
  return options[`${bound}Label`] ?? columnLabel(typeof source === "string" ? source : bound);
}

function entries(points: Point[], scales: Scales): Entry[] {
  const { options, colors, dashes } = scales;
  const { color, dash } = options;
  const section = (column: string | undefined, list: Entry[]): Entry[] =>
    column === undefined ? [] : [{ ...list[0], heading: columnLabel(column) }, ...list.slice(1)];
  if (options.kind === "heatmap")
    return section(
      options.y,
      heatKey(scales).map((entry) => ({ ...entry, group: "key" })),
    );
  const byColor = colors.map((value) => ({
    name: valueWords(color, value),
    group: colorGroup(value),
    look: curveLook(scales, scales.color(value), dash === color ? value : dashes[0]),
  }));
  const byDash = dashes.map((value, i) => ({
    name: valueWords(dash, value),
    group: `dash ${i}`,
    look: curveLook(scales, color === undefined ? scales.color(null) : GREY, value),
  }));
  const byBound = BOUNDS.filter((bound) => points.some((point) => point[bound] !== null)).map(
    (bound) => ({
      name: boundName(bound, options),
      group: bound,
      look: { mode: "lines", line: boundLine(bound) },
    }),
  );
  const dashTellsMore = dash !== color && dashes.length > 1;
  const sections = [...section(color, byColor), ...(dashTellsMore ? section(dash, byDash) : [])];
  // A blank heading sets the bounds apart from the last section.
  return [
    ...sections,
    ...(sections.length > 0 && byBound.length > 0 ? section(" ", byBound) : byBound),
  ];
}

/** Empty traces that stand in the legend, and the room that it needs. */
export function drawLegend(
  points: Point[],
  scales: Scales,
): { traces: object[]; width: number; height: number } {
  const all = entries(points, scales);
  const widths = all.flatMap(({ name, heading = "" }) => [
    textWidth(name) + SAMPLE_WIDTH,
    textWidth(heading) + 16,
  ]);
  return {
    traces: all.map(({ name, group, look, heading }) => ({
      x: [null],
      y: [null],
      ...look,
      // Bars of the legend would otherwise take a place beside the real ones.
      ...("type" in look && { offset: 0 }),
      name: plain(name),
      legendgroup: group,
      ...(heading && { legendgrouptitle: { text: plain(heading) } }),
    })),
    width: Math.max(0, ...widths),
    height: LINE_HEIGHT * (all.length + all.filter(({ heading }) => heading).length),
  };
}
