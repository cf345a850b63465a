/** How values become positions, colours and line styles, the same in every panel. */
import type { Cell } from "../../base/rows";
import { rounded, valueLabel } from "../labels";
import { GREY, PALETTE, tint } from "../palette";
import type { PlotOptions } from "./options";
import { levels, type Point } from "./series";
import { BARE_AXIS, plain } from "./spec";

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
  readonly extent: number[];

  constructor(
    points: Point[],
    readonly options: PlotOptions,
  ) {
    this.xs = levels(points, "x");
    this.colors = levels(points, "color");
    this.dashes = levels(points, "dash");
    this.isCategorical = options.kind === "bar" || !this.xs.every(Number.isFinite);
    const ys = points
      .flatMap(({ mean, floor, ceiling }) => [mean, floor ?? mean, ceiling ?? mean])
      .filter((y) => y > 0 || !options.logY)
      .sort((a, b) => a - b);
    this.extent = options.yRange ?? [ys[0], ys[ys.length - 1]];
  }

  x(value: Cell): string | number {
    return this.isCategorical ? plain(valueLabel(value)) : rounded(Number(value), 6);
  }

  color(value: Cell): string {
    return PALETTE[this.colors.indexOf(value) % PALETTE.length];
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

  xAxis(): object {
    const { kind, logX } = this.options;
    const values = this.xs.map((value) => this.x(value));
    if (this.isCategorical) {
      return { ...AXIS, type: "category", categoryarray: values, showgrid: false };
    }
    const areFew = kind !== "scatter" && values.length <= MOST_LABELLED_VALUES;
    const ticks = areFew && (logX || this.areSpread()) ? { tickvals: values } : {};
    return { ...AXIS, type: logX ? "log" : "linear", tickangle: 0, ...ticks };
  }

  yAxis(): object {
    const { yRange, logY } = this.options;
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
