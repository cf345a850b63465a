/** Every result is a list of flat rows. */
import { toJson } from "./stored";

export type Cell = string | number | boolean | null;
export type Row = Record<string, Cell>;

/** A list becomes its JSON text, which danfo can group by and print. */
export function cellOf(value: unknown): Cell {
  return typeof value === "object" && value !== null ? toJson(value) : ((value as Cell) ?? null);
}

export function isMissing(value: unknown): boolean {
  return value == null || Number.isNaN(value);
}

/** One condition of an evaluation. docs/evaluation.md has its other columns. */
export type EvaluationRow = Row & {
  mode: string;
  temperature: number;
  samples: number;
  dropped: number;
  prompts: number;
  accuracy: number;
  floor?: number;
  blind?: number | null;
  ceiling?: number | null;
};

/** A row of a sweep: what the card varies, and then one measurement. */
export type SweepRow = Row & {
  seed: number;
  evaluation: string;
  step?: number | null;
  accuracy?: number | null;
  floor?: number | null;
  blind?: number | null;
  ceiling?: number | null;
};
