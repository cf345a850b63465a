/** A heat map's panels. Its points hold the column of the rows as their `color`, and the number as their mean. */
import { rounded } from "../../tables/format";
import { valueWords } from "../labels";
import { PALETTE, tint } from "../palette";
import type { Scales } from "./scales";
import type { Point } from "./series";
import { plain } from "./spec";
import { hoverOf } from "./traces";

const MOST_LABELLED_CELLS = 120;
const STRONGEST = 0.85;

/** Cells are see-through shapes, so they suit both themes and stay sharp in an export. */
export function drawHeatmap(
  points: Point[],
  scales: Scales,
  suffix: string,
): { traces: object[]; shapes: object[] } {
  const { xs, colors: ys, extent, options } = scales;
  const reach = reachOf(extent);
  const shapes = points.map(({ x, color: y, mean }) => {
    const [column, row] = [xs.indexOf(x), ys.indexOf(y)];
    return {
      type: "rect",
      layer: "below",
      ...{ xref: `x${suffix}`, x0: column - 0.48, x1: column + 0.48 },
      ...{ yref: `y${suffix}`, y0: row - 0.48, y1: row + 0.48 },
      fillcolor: shade(mean, reach),
      line: { width: 0 },
    };
  });
  const isLabelled = xs.length * ys.length <= MOST_LABELLED_CELLS;
  const digits = Math.max(0, 2 - Math.floor(Math.log10(reach * 0.999) + 1));
  const trace = {
    x: points.map(({ x }) => scales.x(x)),
    y: points.map(({ color }) => plain(valueWords(options.color, color))),
    text: points.map(({ mean }) =>
      (Number(mean.toFixed(digits)) || 0).toFixed(digits).replace(/^(-?)0\./, "$1."),
    ),
    ...(isLabelled
      ? { mode: "text", textfont: { size: 10 } }
      : { mode: "markers", marker: { opacity: 0 } }),
    ...hoverOf(points, scales, "text"),
    ...{ xaxis: `x${suffix}`, yaxis: `y${suffix}`, showlegend: false },
  };
  return { traces: [trace], shapes };
}

/** Swatches for the legend: the largest value, half of it, and the smallest if that is below 0. */
export function heatKey({ extent }: Scales): { name: string; look: object }[] {
  const [[low, high], reach] = [extent, reachOf(extent)];
  return [high, high / 2, 0, low]
    .filter((value, i) => (i === 2 ? true : i === 3 ? value < -0.05 * reach : value > 0))
    .map((value) => ({
      name: String(rounded(value, 2)),
      look: { mode: "markers", marker: { symbol: "square", size: 13, color: shade(value, reach) } },
    }));
}

/** The size of value that gets the strongest colour. */
function reachOf(extent: readonly number[]): number {
  return Math.max(...extent.map(Math.abs)) || 1;
}

function shade(value: number, reach: number): string {
  return tint(PALETTE[value < 0 ? 1 : 0], 0.04 + STRONGEST * Math.min(1, Math.abs(value) / reach));
}
