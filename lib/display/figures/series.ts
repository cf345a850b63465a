/** From tidy rows to the points of a figure. */
import { mean } from "simple-statistics";
import { mapValues } from "../../base/collections";
import { LabError, quote } from "../../base/errors";
import type { Cell, Row } from "../../base/rows";
import { revived } from "../../base/stored";
import { checkUnmixed } from "../../tables/conditions";
import { rounded } from "../../tables/format";
import { checkColumns, groupRows, pick } from "../../tables/rows";
import { estimate, perSeed, summaryIn, withValue, type Estimate } from "../../tables/statistics";
import type { PlotOptions } from "./options";

export const BOUNDS = ["floor", "blind", "ceiling"] as const;
export type Bound = (typeof BOUNDS)[number];

/** Where a point belongs. A channel that the figure does not use is null. */
const CHANNELS = ["row", "panel", "color", "dash", "x"] as const;
export type Channel = (typeof CHANNELS)[number];

export type Point = Record<Channel, Cell> &
  Record<Bound, number | null> &
  Estimate & {
    /** Each seed's own value. */
    bySeed: Map<Cell, number>;
  };

/** The values of a channel: ascending if they are numbers, otherwise as they first appear. */
export function levels(points: Point[], channel: Channel): Cell[] {
  const values = [...new Set(points.map((point) => point[channel]))];
  const areNumbers = values.every((value) => typeof value === "number" || value === null);
  return areNumbers ? values.sort((a, b) => Number(a ?? Infinity) - Number(b ?? Infinity)) : values;
}

function boundOf(rows: Row[], source?: string | number): number | null {
  if (typeof source !== "string") return source ?? null;
  const values = [...perSeed(rows, source).values()];
  return values.length > 0 ? rounded(mean(values)) : null;
}

/** A point for each x of each curve, in the order of x. Rows with no finite y are left out. */
export function toPoints(table: Row[], options: PlotOptions): Point[] {
  const { y, over = [], kind } = options;
  const columns = CHANNELS.flatMap((channel) => options[channel] ?? []);
  const bounds = BOUNDS.map((bound) => options[bound]).filter(
    (source) => typeof source === "string",
  );
  checkColumns(table, [...columns, y, ...bounds, ...over]);
  const rows = withValue(table, y).filter((row) => Number.isFinite(Number(row[y])));
  if (rows.length === 0) throw new LabError(`The column ${quote(y)} has no numbers.`);

  const groups = kind === "scatter" ? rows.map((row) => [row]) : groupRows(rows, columns);
  if (kind !== "scatter")
    checkUnmixed(
      groups,
      y,
      over,
      "Keep one value with where, give the column to color, dash, panel or row",
    );
  const points = groups.map((group) => {
    const bySeed = perSeed(group, y);
    const { n, ...interval } = summaryIn(group, y) ?? estimate([...bySeed.values()]);
    const places = CHANNELS.map((channel) => [
      channel,
      revived(group[0][options[channel]!] ?? null),
    ]);
    return {
      ...Object.fromEntries([
        ...places,
        ...BOUNDS.map((bound) => [bound, boundOf(group, options[bound])]),
      ]),
      ...mapValues(interval, (value) => (value === null ? null : rounded(value))),
      n,
      bySeed,
    } as Point;
  });
  const order = new Map(levels(points, "x").map((x, i) => [x, i]));
  return points.sort((a, b) => order.get(a.x)! - order.get(b.x)!);
}

export function groupPoints(points: Point[], channels: Channel[]): Point[][] {
  return groupRows(points as unknown as Row[], channels) as unknown as Point[][];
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
      ...pick(point as unknown as Row, ["low", "high", "n", ...bounds]),
    }));
}
