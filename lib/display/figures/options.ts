/** Which columns of a tidy table go where in a figure. */
import { z } from "zod";
import { mapValues } from "../../base/collections";
import { check, LabError, quote } from "../../base/errors";
import { choice, field, flag, number, oneOrMore, type Named } from "../../config/fields";
import type { Averaging } from "../../tables/statistics";
import { columnLabel } from "../labels";

export const KINDS = ["line", "bar", "scatter", "heatmap"] as const;

export interface FigureSize {
  /** Of the whole figure, in pixels, of which an inch has 96. */
  width?: number;
  height?: number;
  /** Of the ticks and the legend, in pixels. Default: 12. */
  fontSize?: number;
}

export interface PlotOptions extends FigureSize, Averaging {
  x: string;
  /** Drawn as its mean across `seed`, with a 95% band. In a heat map, the column of the rows. */
  y: string;
  /** A colour for each value of this column. In a heat map, the column of the numbers. */
  color?: string;
  /** A line style for each value of this column. */
  dash?: string;
  /** A panel for each value of this column, side by side. */
  panel?: string;
  /** A row of panels for each value of this column. */
  row?: string;
  title: string;
  xLabel?: string;
  yLabel?: string;
  /** What is reached without learning: a column or a number, drawn dotted. */
  floor?: string | number;
  floorLabel?: string;
  /** The best that can be reached with no demonstrations, drawn with dots and dashes. */
  blind?: string | number;
  blindLabel?: string;
  /** The best that can be reached: a column or a number, drawn dashed. */
  ceiling?: string | number;
  ceilingLabel?: string;
  /** Default: `line`. A `scatter` shows every row as it is, without averaging. */
  kind?: Named<(typeof KINDS)[number]>;
  /** A thin line for each seed, in place of the band. */
  seeds?: boolean;
  logX?: boolean;
  logY?: boolean;
  yRange?: readonly number[];
  /** Gives each panel a y axis of its own. */
  freeY?: boolean;
}

const column = field<string>("the name of a column", (value) => typeof value === "string");
const words = field<string>("text", (value) => typeof value === "string").optional();
const bound = field("a column or a number", (value) =>
  ["string", "number"].includes(typeof value),
).optional();
const pixels = (least: number, most: number): z.ZodType =>
  number(
    `a number of pixels from ${least} to ${most}`,
    (value) => value >= least && value <= most,
  ).optional();

const schema = z.strictObject(
  {
    x: column,
    y: column,
    ...mapValues({ color: 0, dash: 0, panel: 0, row: 0 }, () => column.optional()),
    ...mapValues(
      { title: 0, xLabel: 0, yLabel: 0, floorLabel: 0, blindLabel: 0, ceilingLabel: 0 },
      () => words,
    ),
    ...mapValues({ floor: 0, blind: 0, ceiling: 0 }, () => bound),
    ...mapValues({ seeds: 0, logX: 0, logY: 0, freeY: 0 }, () => flag.optional()),
    kind: choice(KINDS).optional(),
    over: oneOrMore(column).optional(),
    yRange: z.array(z.number("a number"), "[low, high]").optional(),
    width: pixels(200, 5000),
    height: pixels(120, 5000),
    fontSize: pixels(4, 48),
  },
  "a mapping of options",
);

export function checkedOptions(given: PlotOptions): PlotOptions {
  const options = check(schema, given, "option") as unknown as PlotOptions;
  const { yRange, logY, kind, color, dash } = options;
  if (yRange && !(yRange.length === 2 && yRange[0] < yRange[1] && (!logY || yRange[0] > 0)))
    throw new LabError(
      `yRange is ${quote(yRange)}; it must be [low, high], and above 0 on a log axis.`,
    );
  if (kind === "heatmap" && (color === undefined || dash !== undefined))
    throw new LabError("A heat map needs color, the column of its numbers, and has no dash.");
  return {
    ...options,
    title: options.title ?? columnLabel(kind === "heatmap" ? color! : options.y),
  };
}
