/** From tidy rows to the points of a figure. */
import { LabError, quote, unknownChoice } from "../../base/errors";
import type { Cell, Row } from "../../base/rows";
import { checkColumns, groupRows, pick, summarizeRows } from "../../tables/statistics";
import { revived, rounded } from "../labels";
import type { PlotOptions } from "./options";

const KINDS = ["line", "bar", "scatter"];
export const BOUNDS = ["floor", "ceiling"] as const;
export type Bound = (typeof BOUNDS)[number];

/** Where a point belongs. A channel that the figure does not use is null. */
const CHANNELS = ["row", "panel", "color", "dash", "x"] as const;
export type Channel = (typeof CHANNELS)[number];

export type Point = Record<Channel, Cell> &
  Record<Bound | "low" | "high", number | null> & { mean: number; n: number };

function checkOptions(rows: Row[], options: PlotOptions): void {
  const { kind = "line", yRange, logY } = options;
  for (const axis of ["x", "y"] as const) {
    if (typeof options[axis] !== "string") {
      throw new LabError(`${axis} is ${quote(options[axis])}; it must be the name of a column.`);
    }
  }
  if (!KINDS.includes(kind)) throw new LabError(unknownChoice("kind", kind, KINDS));
  if (yRange && !(yRange[0] < yRange[1] && (!logY || yRange[0] > 0))) {
    throw new LabError(
      `yRange is ${quote(yRange)}; it must be [low, high], and above 0 on a log axis.`,
    );
  }
  const named = [...CHANNELS, ...BOUNDS, "y" as const].map((name) => options[name]);
  checkColumns(
    rows,
    named.filter((column) => typeof column === "string"),
  );
}

/** The values of a channel: ascending if they are numbers, otherwise as they first appear. */
export function levels(points: Point[], channel: Channel): Cell[] {
  const values = [...new Set(points.map((point) => point[channel]))];
  const areNumbers = values.every((value) => typeof value === "number" || value === null);
  return areNumbers ? values.sort((a, b) => Number(a ?? Infinity) - Number(b ?? Infinity)) : values;
}

function meanOf(rows: Row[], bound: Bound): number | null {
  const [summary] = summarizeRows(rows, bound, []);
  return summary ? rounded(summary.mean) : null;
}

/** A point for each x of each curve, in the order of x. Rows with no finite y are left out. */
export function toPoints(rows: Row[], options: PlotOptions): Point[] {
  checkOptions(rows, options);
  const read = (row: Row, source?: string | number): Cell =>
    revived(typeof source === "string" ? row[source] : source);
  const measured = rows
    .map((row): Row => {
      const named = [...CHANNELS, ...BOUNDS, "y" as const];
      const cells = named.map((name) => [name, read(row, options[name])]);
      return { ...Object.fromEntries(cells), seed: row.seed ?? null };
    })
    .filter((row) => Number.isFinite(row.y));
  if (measured.length === 0) throw new LabError(`The column ${quote(options.y)} has no numbers.`);

  const groups =
    options.kind === "scatter" ? measured.map((row) => [row]) : groupRows(measured, [...CHANNELS]);
  const points = groups.map((group) => {
    const [{ mean, low, high, n }] = summarizeRows(group, "y", []);
    return {
      ...pick(group[0], [...CHANNELS]),
      mean: rounded(mean),
      low: low === null ? null : rounded(low),
      high: high === null ? null : rounded(high),
      n,
      floor: meanOf(group, "floor"),
      ceiling: meanOf(group, "ceiling"),
    } as Point;
  });
  const order = new Map(levels(points, "x").map((x, i) => [x, i]));
  return points.sort((a, b) => order.get(a.x)! - order.get(b.x)!);
}

export function groupPoints(points: Point[], channels: Channel[]): Point[][] {
  return groupRows(points, channels) as Point[][];
}

/** The points under the table's own column names. */
export function pointRows(points: Point[], options: PlotOptions): Row[] {
  const channels = CHANNELS.filter((channel) => options[channel] !== undefined);
  const bounds = BOUNDS.filter((bound) => options[bound] !== undefined);
  return groupPoints(points, ["row", "panel", "color", "dash"])
    .flat()
    .map((point) => ({
      ...Object.fromEntries(channels.map((channel) => [options[channel], point[channel]])),
      [options.y]: point.mean,
      ...pick(point, ["low", "high", "n", ...bounds]),
    }));
}
