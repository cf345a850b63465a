/** Tidy rows as danfo frames, and the analyses that users run on them. */
import { stringify } from "csv-stringify/sync";
import type { DataFrame } from "danfojs-node";
import type { Cell, Row } from "../base/rows";
import { asNumber } from "../config/fields";
import { backend } from "../engine/backend";
import {
  checkColumns,
  columnsOf,
  groupRows,
  matching,
  pairedDifference,
  perSeed,
  pick,
  summarizeRows,
} from "./statistics";

export type Table = DataFrame | Row[];

export function toFrame(rows: Row[]): DataFrame {
  // danfo loads TensorFlow, so it is loaded late, and after our own options are set.
  backend();
  const danfo = require("danfojs-node") as typeof import("danfojs-node");
  const columns = columnsOf(rows);
  return new danfo.DataFrame(
    rows.map((row) => columns.map((column) => row[column] ?? null)),
    { columns },
  );
}

export function toRows(table: Table): Row[] {
  if (Array.isArray(table)) return table;
  return (table.values as Cell[][]).map((cells) =>
    Object.fromEntries(table.columns.map((column, i) => [column, cells[i]])),
  );
}

/** The rows with the given value, or one of the given values, in each named column. */
export function where(table: Table, filter: Record<string, Cell | Cell[]>): DataFrame {
  return toFrame(matching(toRows(table), filter));
}

/** The rows of the last training step. */
export function atEnd(table: Table): DataFrame {
  const rows = toRows(table);
  return where(rows, { step: rows.reduce((last, row) => Math.max(last, Number(row.step)), 0) });
}

/**
 * Turns the columns that start with `prefix` into rows. With "accuracy_at_" and "position", each row
 * becomes one per chain position, whose accuracy is in the column `value`.
 */
export function melt(table: Table, prefix: string, name: string): DataFrame {
  const melted = toRows(table).flatMap((row) =>
    Object.entries(row)
      .filter(([column, value]) => column.startsWith(prefix) && value !== null)
      .map(([column, value]) => ({
        ...row,
        [name]: asNumber(column.slice(prefix.length)) as Cell,
        value,
      })),
  );
  return toFrame(melted);
}

/** For each group: the `mean` of `value` across seeds, its 95% interval `low` to `high`, and `n`. */
export function summarize(table: Table, value: string, by: string[] = []): DataFrame {
  return toFrame(summarizeRows(toRows(table), value, by));
}

export interface Comparison {
  value: string;
  /** Selects the first side, such as `{ prompt_strategy: "cot" }`. */
  of: Row;
  minus: Row;
  by?: string[];
}

/** Like `summarize`, for the difference between two arms, paired by seed. */
export function compare(table: Table, { value, of, minus, by = [] }: Comparison): DataFrame {
  const rows = toRows(table);
  checkColumns(rows, [value, ...by]);
  return toFrame(
    groupRows(rows, by).map((group) => ({
      ...pick(group[0], by),
      ...pairedDifference(
        perSeed(matching(group, of), value),
        perSeed(matching(group, minus), value),
      ),
    })),
  );
}

/** Text that a spreadsheet would run as a formula is escaped. */
export function toCsv(table: Table): string {
  const rows = toRows(table);
  const escaped = (text: string): string => (/^[=+\-@\t\r]/.test(text) ? `'${text}` : text);
  const columns = columnsOf(rows);
  return stringify([columns, ...rows.map((row) => columns.map((column) => row[column] ?? null))], {
    cast: { string: escaped, boolean: String },
  });
}
