/** Tidy rows as danfo frames, and the statistics that users run on them. */
import type { DataFrame } from "danfojs-node";
import { listOf } from "../base/collections";
import { forgottenAwait, LabError, quote } from "../base/errors";
import { cellOf, isMissing, type Cell, type Row } from "../base/rows";
import { asNumber } from "../config/fields";
import { rowsAsCsv } from "./csv";
import { columnsOf, selected, type Filter } from "./rows";
import {
  compareRows,
  lastRows,
  summarizeRows,
  type Averaging,
  type Comparison,
  type Estimate,
} from "./statistics";

/** danfo compares text and booleans too, but does not declare it. */
declare module "danfojs-node/dist/danfojs-base/core/series" {
  export default interface Series {
    eq(other: string | boolean): Series;
    ne(other: string | boolean): Series;
  }
}

/** A danfo frame whose rows are known to `toRows`. */
export type Frame<R extends Row = Row> = DataFrame & { readonly $row?: R };
export type Table<R extends Row = Row> = Frame<R> | R[];

export function toFrame<R extends Row>(table: Table<R>): Frame<R> {
  const danfo = require("./danfo") as typeof import("danfojs-node");
  const rows = toRows(table);
  const columns = columnsOf(rows);
  return new danfo.DataFrame(
    rows.map((row) => columns.map((column) => cellOf(row[column]))),
    { columns },
  );
}

/** An object for each row. A missing value, which a frame holds as NaN, is null. */
export function toRows<R extends Row = Row>(table: Table<R>): R[] {
  if (Array.isArray(table)) return table;
  if (table instanceof Promise) throw forgottenAwait();
  if (!Array.isArray(table?.values))
    throw new LabError(`The table is ${quote(table)}; it must be a frame or a list of rows.`);
  const { columns } = table;
  return (table.values as Cell[][])
    .map(listOf)
    .map(
      (cells) =>
        Object.fromEntries(
          columns.map((column, i) => [column, isMissing(cells[i]) ? null : cells[i]]),
        ) as R,
    );
}

/** The rows with the given value, or one of the given values, in each named column. */
export function where<R extends Row>(table: Table<R>, filter: Filter): Frame<R> {
  return toFrame(selected(toRows(table), filter) as R[]);
}

/** Each run's rows of its own last training step. */
export function atEnd<R extends Row>(table: Table<R>): Frame<R> {
  return toFrame(lastRows(toRows(table)) as R[]);
}

/**
 * Turns the columns that start with `prefix` into rows. With "accuracy_at_" and "position", each row
 * becomes one per chain position, whose accuracy is in the column `value`.
 */
export function melt(table: Table, prefix: string, name: string): Frame {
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

/**
 * For each group: the `mean` of `value` across seeds, its 95% interval `low` to `high`, and `n`. Any
 * other condition that varies within a group splits it, and gets a column, unless `over` names it.
 */
export function summarize(
  table: Table,
  value: string,
  by: string[] = [],
  averaging?: Averaging,
): Frame<Row & Estimate> {
  return toFrame(summarizeRows(toRows(table), value, listOf(by), averaging));
}

/** Like `summarize`, for the difference between two arms, paired by seed. */
export function compare(table: Table, comparison: Comparison): Frame<Row & Estimate> {
  return toFrame(compareRows(toRows(table), comparison));
}

/** Text that a spreadsheet would run as a formula is escaped. */
export function toCsv(table: Table): string {
  return rowsAsCsv(toRows(table));
}
