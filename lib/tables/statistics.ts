/** Means and intervals across seeds, on tidy rows. */
import tQuantile from "@stdlib/stats-base-dists-t-quantile";
import { mean, sampleStandardDeviation } from "simple-statistics";
import { LabError, quote } from "../base/errors";
import { isMissing, type Cell, type Row } from "../base/rows";
import { conditionsOf, mixedConditions } from "./conditions";
import { checkColumns, groupRows, pick, selected } from "./rows";

/** A mean with its 95% Student-t interval, which is null for a single value. */
export type Estimate = { mean: number; low: number | null; high: number | null; n: number };

export function estimate(values: number[]): Estimate {
  const n = values.length;
  const center = mean(values);
  if (n < 2) return { mean: center, low: null, high: null, n };
  const reach = (tQuantile(0.975, n - 1) * sampleStandardDeviation(values)) / Math.sqrt(n);
  return { mean: center, low: center - reach, high: center + reach, n };
}

/** The rows that have a number, or a truth value, in this column. */
export function withValue(rows: Row[], value: string): Row[] {
  return rows.filter((row) => typeof row[value] !== "string" && !isMissing(row[value]));
}

/** One number per seed: the mean of that seed's rows, which are not independent of each other. */
export function perSeed(rows: Row[], value: string): Map<Cell, number> {
  return new Map(
    groupRows(withValue(rows, value), ["seed"]).map((group) => [
      group[0].seed,
      mean(group.map((row) => Number(row[value]))),
    ]),
  );
}

/** A card's scale goes wherever its numbers go. */
export function scaleOf(rows: Row[]): Row {
  const scales = [...new Set(rows.map((row) => row.card_scale))].filter(Boolean);
  return scales.length > 0 ? { card_scale: scales.join(" and ") } : {};
}

export interface Averaging {
  /** Columns to average over within each seed, on purpose. */
  over?: string[];
}

/** For each group, its columns and the estimate of `value` across seeds. Other conditions split a group. */
export function summarizeRows(
  rows: Row[],
  value: string,
  by: string[],
  { over = [] }: Averaging = {},
): (Row & Estimate)[] {
  checkColumns(rows, [value, ...by, ...over]);
  const measured = withValue(rows, value);
  if (measured.length === 0) throw new LabError(`The column ${quote(value)} has no numbers.`);
  const columns = [...by, ...mixedConditions(groupRows(measured, by), value, over)];
  return groupRows(measured, columns).map((group) => ({
    ...pick(group[0], columns),
    ...(summaryIn(group, value) ?? estimate([...perSeed(group, value).values()])),
    ...scaleOf(group),
  }));
}

export interface Comparison extends Averaging {
  value: string;
  /** Selects the first side, such as `{ prompt_strategy: "cot" }`. */
  of: Row;
  minus: Row;
  by?: string[];
}

/** Like `summarizeRows`, for a difference within each seed. A group that lacks a side gives no row. */
export function compareRows(
  rows: Row[],
  { value, of, minus, by = [], over = [] }: Comparison,
): (Row & Estimate)[] {
  checkColumns(rows, [value, ...by, ...over]);
  const sides = [of, minus].map((filter) => withValue(selected(rows, filter), value));
  const columns = [
    ...by,
    ...mixedConditions(
      sides.flatMap((side) => groupRows(side, by)),
      value,
      over,
    ),
  ];
  const [first, second] = sides.map((side) => new Set(side));
  const differences = groupRows([...new Set(sides.flat())], columns).flatMap((group) => {
    const [a, b] = [first, second].map((side) =>
      perSeed(
        group.filter((row) => side.has(row)),
        value,
      ),
    );
    const paired = [...a].flatMap(([seed, own]) => (b.has(seed) ? own - b.get(seed)! : []));
    return paired.length > 0
      ? { ...pick(group[0], columns), ...estimate(paired), ...scaleOf(group) }
      : [];
  });
  if (differences.length > 0) return differences;
  throw new LabError(
    `The two sides of the comparison have no ${["seed", ...columns].join(" and ")} in common.`,
  );
}

/** Each run's rows of its own last step. */
export function lastRows(rows: Row[]): Row[] {
  checkColumns(rows, ["step"]);
  const stepped = withValue(rows, "step");
  const runs = groupRows(stepped, [
    "seed",
    ...conditionsOf(stepped).filter((column) => column !== "step"),
  ]);
  const last = new Set(
    runs.flatMap((run) => {
      const end = run.reduce((most, { step }) => Math.max(most, Number(step)), 0);
      return run.filter(({ step }) => step === end);
    }),
  );
  return rows.filter((row) => last.has(row));
}

/** The estimate of a group that is one row of a summary, if it is. Summarizing that again would lose its interval. */
export function summaryIn(group: Row[], value: string): Estimate | undefined {
  const [row] = group;
  const isSummary =
    group.length === 1 &&
    ["low", "high", "n"].every((name) => name in row) &&
    (value === "mean" || !("mean" in row));
  return isSummary
    ? ({ mean: row[value], ...pick(row, ["low", "high", "n"]) } as Estimate)
    : undefined;
}
