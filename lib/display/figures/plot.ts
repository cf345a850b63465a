import { toRows, type Table } from "../../tables/frames";
import { scaleOf } from "../../tables/statistics";
import { displayInPlace, inNotebook, markShown } from "../notebook";
import { throttle } from "../throttle";
import { chart } from "./chart";
import { Figure, interactive, present } from "./figure";
import { checkedOptions, type PlotOptions } from "./options";
import { pointRows, toPoints } from "./series";

/** The browser redraws on the cores that are training, so it is asked seldom. */
const LIVE_INTERVAL_MS = 2500;

function figureOf(table: Table, given: PlotOptions): Figure {
  const rows = toRows(table);
  const checked = checkedOptions(given);
  const scale = scaleOf(rows);
  const title = scale.card_scale
    ? `${checked.title} (${scale.card_scale} scale)`.trim()
    : checked.title;
  // A heat map is a chart whose curves are its rows.
  const options = {
    ...checked,
    title,
    ...(checked.kind === "heatmap" && { y: checked.color!, color: checked.y }),
  };
  const points = toPoints(rows, options);
  return new Figure(
    title,
    chart(points, options),
    pointRows(points, options).map((row) => ({ ...row, ...scale })),
  );
}

/** Draws tidy rows: the mean of `y` across `seed` against `x`, with its 95% interval. */
export function plot(table: Table, options: PlotOptions): Figure {
  return present(figureOf(table, options));
}

export interface LivePlot {
  /** Takes all the rows so far. Most calls return at once, without drawing. */
  update(table: Table): void;
  /** Leaves an ordinary figure in the place of the live one. */
  finish(table: Table): Figure;
}

/** A figure that grows while a cell runs. */
export function livePlot(options: PlotOptions): LivePlot {
  checkedOptions(options);
  const replace = displayInPlace();
  const isDue = throttle(LIVE_INTERVAL_MS);
  return markShown({
    update(table: Table): void {
      if (!inNotebook()) return;
      const hasNumbers = toRows(table).some((row) => Number.isFinite(row[options.y]));
      if (!hasNumbers || !isDue()) return;
      const { title, spec } = figureOf(table, options);
      replace(interactive({ title, ...spec, isLive: true }));
    },
    finish: (table: Table): Figure => present(figureOf(table, options), replace),
  });
}
