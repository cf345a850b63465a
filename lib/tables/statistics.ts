/** Means and intervals across seeds, on tidy rows. */
import tQuantile from "@stdlib/stats-base-dists-t-quantile";
import { mean, sampleStandardDeviation } from "simple-statistics";
import { didYouMean, LabError, quote } from "../base/errors";
import type { Cell, Row } from "../base/rows";

/** A mean with its 95% Student-t interval, which is null for a single value. */
export type Estimate = { mean: number; low: number | null; high: number | null; n: number };

export function estimate(values: number[]): Estimate {
  const n = values.length;
  const center = mean(values);
  if (n < 2) return { mean: center, low: null, high: null, n };
  const reach = (tQuantile(0.975, n - 1) * sampleStandardDeviation(values)) / Math.sqrt(n);
  return { mean: center, low: center - reach, high: center + reach, n };
}

export function columnsOf(rows: Row[]): string[] {
  return [...new Set(rows.flatMap(Object.keys))];
}

export function checkColumns(rows: Row[], columns: string[]): void {
  const known = columnsOf(rows);
  const unknown = columns.find((column) => !known.includes(column));
  if (rows.length === 0) throw new LabError("There are no rows.");
  if (unknown !== undefined) {
    throw new LabError(
      `There is no column ${quote(unknown)} among ${known.join(", ")}.${didYouMean(unknown, known)}`,
    );
  }
}

export function pick(row: Row, columns: string[]): Row {
  return Object.fromEntries(columns.map((column) => [column, row[column] ?? null]));
}

/** The rows that agree in `columns`, in order of first appearance. */
export function groupRows(rows: Row[], columns: string[]): Row[][] {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const key = JSON.stringify(columns.map((column) => String(row[column] ?? null)));
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(row);
  }
  return [...groups.values()];
}

/** The rows that have the given value, or one of the given values, in each named column. */
export function matching(rows: Row[], filter: Record<string, Cell | Cell[]>): Row[] {
  checkColumns(rows, Object.keys(filter));
  const conditions = Object.entries(filter);
  return rows.filter((row) =>
    conditions.every(([column, wanted]) => [wanted].flat().includes(row[column] ?? null)),
  );
}

/** One number per seed: the mean of that seed's rows, which are not independent of each other. */
export function perSeed(rows: Row[], value: string): Map<Cell, number> {
  const measured = rows.filter((row) => typeof row[value] === "number");
  return new Map(
    groupRows(measured, ["seed"]).map((group) => [
      group[0].seed,
      mean(group.map((row) => Number(row[value]))),
    ]),
  );
}

/** For each group, the columns of `by` and the estimate of `value` across seeds. */
export function summarizeRows(rows: Row[], value: string, by: string[]): (Row & Estimate)[] {
  checkColumns(rows, [value, ...by]);
  return groupRows(rows, by).flatMap((group) => {
    const values = [...perSeed(group, value).values()];
    return values.length > 0 ? { ...pick(group[0], by), ...estimate(values) } : [];
  });
}

/** The estimate of `a` minus `b`, taken within each seed that both have. */
export function pairedDifference(a: Map<Cell, number>, b: Map<Cell, number>): Estimate {
  const differences = [...a].flatMap(([seed, value]) => (b.has(seed) ? value - b.get(seed)! : []));
  if (differences.length === 0)
    throw new LabError("The two sides of the comparison have no seed in common.");
  return estimate(differences);
}
