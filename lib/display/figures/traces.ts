/** What is drawn inside one panel: bands, bounds and curves. */
import type { Cell } from "../../base/rows";
import { rounded, valueLabel } from "../../tables/format";
import { columnLabel, valueWords } from "../labels";
import { GREY, tint } from "../palette";
import type { Scales } from "./scales";
import { BOUNDS, groupPoints, type Bound, type Channel, type Point } from "./series";
import { plain } from "./spec";

const MOST_MARKED_POINTS = 12;
/** Bounds closer than this share of the y axis would be drawn on top of each other. */
const INDISTINGUISHABLE = 0.01;

export const colorGroup = (value: Cell): string => `color ${valueLabel(value)}`;

export function boundLine(bound: Bound, color = GREY): object {
  return {
    color,
    width: 1.3,
    dash: { floor: "2px,3px", blind: "7px,3px,2px,3px", ceiling: "5px,5px" }[bound],
  };
}

/** The look of a curve and of its entry in the legend. */
export function curveLook(scales: Scales, color: string, dashValue: Cell): object {
  const { dash, symbol, pattern } = scales.style(dashValue);
  const { kind = "line" } = scales.options;
  if (kind === "bar")
    return { type: "bar", marker: { color, opacity: 0.75, pattern: { shape: pattern } } };
  if (kind === "scatter") return { mode: "markers", marker: { color, symbol, opacity: 0.75 } };
  const mode = scales.xs.length <= MOST_MARKED_POINTS ? "lines+markers" : "lines";
  return { mode, line: { color, dash, width: 2 }, marker: { symbol, size: 6 } };
}

function band(curve: Point[], scales: Scales): object[] {
  const points = curve.filter(({ low }) => low !== null);
  if (points.length < 2 || scales.options.kind === "bar") return [];
  const outline = [
    ...points.map(({ x, high }) => ({ x, y: high! })),
    ...points.map(({ x, low }) => ({ x, y: low! })).reverse(),
  ];
  const { color } = curve[0];
  return [
    {
      x: outline.map(({ x }) => scales.x(x)),
      y: outline.map(({ y }) => scales.clip(y)),
      mode: "none",
      fill: "toself",
      fillcolor: tint(scales.color(color), 0.12),
      hoverinfo: "skip",
      legendgroup: colorGroup(color),
    },
  ];
}

/** A mean of jumps at different times looks like a ramp; these show what each run did. */
function seedLines(curve: Point[], scales: Scales): object[] {
  const seeds = [...new Set(curve.flatMap(({ bySeed }) => [...bySeed.keys()]))];
  const { color, dash } = curve[0];
  return seeds.slice(seeds.length > 1 ? 0 : 1).map((seed) => {
    const points = curve.filter(({ bySeed }) => bySeed.has(seed));
    return {
      x: points.map(({ x }) => scales.x(x)),
      y: points.map(({ bySeed }) => rounded(bySeed.get(seed)!, 3)),
      mode: "lines",
      line: { color: tint(scales.color(color), 0.45), width: 0.8, dash: scales.style(dash).dash },
      hoverinfo: "skip",
      legendgroup: colorGroup(color),
    };
  });
}

/** Each column's name and value, and the interval. */
export function hoverOf(points: Point[], { options }: Scales, value = "y"): object {
  const { color, dash } = points[0];
  const curve =
    options.kind === "heatmap"
      ? [[options.color, "%{y}"]]
      : [
          [options.color, valueWords(options.color, color)],
          [options.dash, valueWords(options.dash, dash)],
        ];
  const lines = [...new Map(curve as [string, string][])].flatMap(([column, text]) =>
    column ? `${columnLabel(column)}: ${text}` : [],
  );
  const hasIntervals = points.some(({ low }) => low !== null);
  const interval = ({ low, high, n }: Point): string =>
    low === null ? "" : ` (${low} to ${high}, ${n} seeds)`;
  const { xLabel = columnLabel(options.x), yLabel = columnLabel(options.y) } = options;
  const text = [
    ...lines,
    `${xLabel}: %{x}`,
    `${yLabel}: %{${value}}${hasIntervals ? "%{customdata}" : ""}`,
  ];
  return {
    hovertemplate: `${text.map(plain).join("<br>")}<extra></extra>`,
    ...(hasIntervals && { customdata: points.map(interval) }),
  };
}

function errorBars(curve: Point[], scales: Scales): object {
  const reach = (edge: "low" | "high"): number[] =>
    curve.map((point) => rounded(Math.abs(scales.clip(point[edge] ?? point.mean) - point.mean)));
  return { array: reach("high"), arrayminus: reach("low"), color: GREY, thickness: 1.2, width: 3 };
}

function line(curve: Point[], scales: Scales): object {
  const { color, dash } = curve[0];
  const { kind } = scales.options;
  const name = [...new Set([color, dash])].filter((value) => value !== null).map(valueLabel);
  const isLonePoint = curve.length === 1 && kind !== "bar";
  const needsBars = (kind === "bar" || isLonePoint) && curve.some(({ low }) => low !== null);
  return {
    x: curve.map(({ x }) => scales.x(x)),
    y: curve.map(({ mean }) => mean),
    ...curveLook(scales, scales.color(color), dash),
    ...(isLonePoint && { mode: "markers" }),
    ...(needsBars && { error_y: errorBars(curve, scales) }),
    name: plain(name.join(", ")),
    ...hoverOf(curve, scales),
    legendgroup: colorGroup(color),
  };
}

/** One grey line if the curves share the bound; otherwise one for each colour, or each curve. */
function bounds(panel: Point[], bound: Bound, scales: Scales): object[] {
  const points = panel.filter((point) => point[bound] !== null);
  const tolerance = INDISTINGUISHABLE * (scales.extent[1] - scales.extent[0]);
  const agree = (group: Point[]): boolean =>
    group.every((point) => Math.abs(point[bound]! - group[0][bound]!) <= tolerance);
  const splits: Channel[][] = [[], ["color"]];
  const split = splits.find((by) => groupPoints(points, [...by, "x"]).every(agree));

  return groupPoints(points, split ?? ["color", "dash"]).map((group) => {
    const isShared = split?.length === 0 || scales.colors.length === 1;
    const steps = groupPoints(group, ["x"]).map(([point]) => point);
    const isLevel = steps.every((point) => point[bound] === steps[0][bound]);
    const look = boundLine(bound, isShared ? GREY : scales.color(group[0].color));
    if (isLevel) return { level: steps[0][bound], line: look, legendgroup: bound };
    return {
      x: steps.map(({ x }) => scales.x(x)),
      y: steps.map((point) => point[bound]),
      mode: "lines",
      line: { ...look, shape: scales.options.kind === "bar" ? "hvh" : "linear" },
      name: columnLabel(bound),
      legendgroup: bound,
    };
  });
}

/** The traces and shapes of the panel whose axes end in `suffix`. */
export function drawPanel(
  points: Point[],
  scales: Scales,
  suffix: string,
): { traces: object[]; shapes: object[] } {
  const curves = scales.colors
    .flatMap((color) => scales.dashes.map((dash) => ({ color, dash })))
    .map(({ color, dash }) => points.filter((each) => each.color === color && each.dash === dash))
    .filter((curve) => curve.length > 0);
  const limits = BOUNDS.flatMap((bound) => bounds(points, bound, scales));
  const traces = [
    ...curves.flatMap((curve) => (scales.options.seeds ? seedLines : band)(curve, scales)),
    ...limits.filter((limit) => !("level" in limit)),
    ...curves.map((curve) => line(curve, scales)),
  ];
  const [xaxis, yaxis] = [`x${suffix}`, `y${suffix}`];
  return {
    traces: traces.map((trace) => ({ ...trace, xaxis, yaxis, showlegend: false })),
    // A level bound is a shape, which spans the panel whatever the x axis holds.
    shapes: limits
      .filter((limit) => "level" in limit)
      .map(({ level, ...look }) => {
        const span = { xref: `${xaxis} domain`, x0: 0, x1: 1, yref: yaxis, y0: level, y1: level };
        return { type: "line", ...span, ...look };
      }),
  };
}
