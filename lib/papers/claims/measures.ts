/** The numbers that the claims' tests are made of, each from the rows of one seed. */
import { mean } from "simple-statistics";
import { LabError, quote } from "../../base/errors";
import type { Row } from "../../base/rows";
import { matching, type Filter } from "../../tables/rows";

export function valuesOf(rows: Row[], column: string, filter: Filter = {}): number[] {
  const values = matching(rows, filter)
    .map((row) => row[column])
    .filter((value) => typeof value === "number");
  if (values.length === 0) throw new LabError(`No row with ${quote(filter)} has ${column}.`);
  return values;
}

export function meanOf(rows: Row[], filter: Filter, column = "accuracy"): number {
  return mean(valuesOf(rows, column, filter));
}

export function lowest(rows: Row[], column: string): number {
  return Math.min(...valuesOf(rows, column));
}

export function highest(rows: Row[], column: string): number {
  return Math.max(...valuesOf(rows, column));
}

/** At the last training step. */
export function final(rows: Row[], filter: Filter, column = "accuracy"): number {
  return meanOf(rows, { ...filter, step: highest(rows, "step") }, column);
}
