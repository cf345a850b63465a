/** How values become positions, colours and line styles, the same in every panel. */
import type { Cell } from "../../base/rows";
import { rounded } from "../../tables/format";
import { valueWords } from "../labels";
import { colorOf, GREY, tint } from "../palette";
import type { PlotOptions } from "./options";
import { levels, type Point } from "./series";
import { BARE_AXIS, plain, textWidth } from "./spec";

const STYLES = [
  { dash: "solid", symbol: "circle", pattern: "" },
  { dash: "7px,4px", symbol: "square", pattern: "/" },
  { dash: "9px,3px,2px,3px", symbol: "diamond", pattern: "." },
  { dash: "2px,2px", symbol: "triangle-up", pattern: "x" },
  { dash: "16px,4px", symbol: "cross", pattern: "-" },
];
const MOST_LABELLED_VALUES = 8;

const AXIS = {
  ...BARE_AXIS,
  minorloglabels: "complete",
  // Plotly would write 0.0005 as 500µ.
  exponentformat: "none",
  separatethousands: true,
  gridcolor: tint(GREY, 0.18),
  linecolor: GREY,
  tickcolor: GREY,
  showline: true,
  ticks: "outside",
  ticklen: 4,
};

export class Scales {
  readonly xs: Cell[];
  readonly colors: Cell[];
  readonly dashes: Cell[];
  readonly isCategorical: boolean;
  /** The extent of the means, floors and ceilings. */
  readonly extent: readonly number[];

  constructor(
    points: Point[],
    readonly options: PlotOptions,
  ) {
    this.xs = levels(points, "x");
    this.colors = levels(points, "color");
    this.dashes = levels(points, "dash");
    this.isCategorical =
      options.kind === "bar" || options.kind === "heatmap" || !this.xs.every(Number.isFinite);
    const ys = points
      .flatMap(({ mean, floor, ceiling }) => [mean, floor ?? mean, ceiling ?? mean])
      .filter((y) => y > 0 || !options.logY)
      .sort((a, b) => a - b);
    this.extent = options.yRange ?? [ys[0], ys[ys.length - 1]];
  }

  x(value: Cell): string | number {
    return this.isCategorical
      ? plain(valueWords(this.options.x, value))
      : rounded(Number(value), 6);
  }

  color(value: Cell): string {
    return colorOf(this.options.color, this.colors, value);
  }

  style(value: Cell): (typeof STYLES)[number] {
    return STYLES[this.dashes.indexOf(value) % STYLES.length];
  }

  /** Keeps the edge of a band within `yRange`, and above zero on a log axis. */
  clip(y: number): number {
    const { yRange, logY } = this.options;
    const [low, high] = yRange ?? [logY ? this.extent[0] / 2 : -Infinity, Infinity];
    return Math.min(Math.max(y, low), high);
  }

  xAxis(width: number): object {
    const { kind, logX } = this.options;
    const values = this.xs.map((value) => this.x(value));
    if (this.isCategorical) {
      return { ...AXIS, type: "category", categoryarray: values, showgrid: false };
    }
    const areFew =
      kind !== "scatter" &&
      values.length <= MOST_LABELLED_VALUES &&
      textWidth(values.map((value) => value.toLocaleString("en")).join("  ")) <= width;
    const ticks =
      areFew && (logX || this.areSpread())
        ? { tickvals: values }
        : { nticks: Math.max(3, Math.floor(width / 55)) };
    return { ...AXIS, type: logX ? "log" : "linear", tickangle: 0, ...ticks };
  }

  yAxis(): object {
    const { yRange, logY, kind, color } = this.options;
    if (kind === "heatmap") {
      const categoryarray = this.colors.map((value) => plain(valueWords(color, value)));
      return { ...AXIS, type: "category", categoryarray, showgrid: false };
    }
    const axis = { ...AXIS, type: logY ? "log" : "linear" };
    if (!yRange) return axis;
    const [low, high] = logY ? yRange.map(Math.log10) : yRange;
    // A little room, so that a curve along the limit is not cut in half.
    const room = 0.03 * (high - low);
    return { ...axis, range: [rounded(low - room), rounded(high + room)] };
  }

  /** Whether a tick at each x leaves room for its label. */
  private areSpread(): boolean {
    const xs = this.xs.map(Number);
    const span = xs[xs.length - 1] - xs[0];
    return xs.slice(1).every((x, i) => x - xs[i] >= span / MOST_LABELLED_VALUES);
  }
}
