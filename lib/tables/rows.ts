/** Selecting and grouping tidy rows. */
import { didYouMean, LabError, quote } from "../base/errors";
import type { Cell, Row } from "../base/rows";
import { toJson } from "../base/stored";

export type Filter = Record<string, Cell | Cell[]>;

export function columnsOf(rows: Row[]): string[] {
  const columns = new Set<string>();
  for (const row of rows) for (const column in row) columns.add(column);
  return [...columns];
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
  const keyOf = (row: Row): string => toJson(columns.map((column) => row[column] ?? null));
  return [...Map.groupBy(rows, keyOf).values()];
}

function has(row: Row, column: string, wanted: Filter[string]): boolean {
  return [wanted].flat().includes(row[column] ?? null);
}

/** The rows that have the given value, or one of the given values, in each named column. */
export function matching(rows: Row[], filter: Filter): Row[] {
  checkColumns(rows, Object.keys(filter));
  const conditions = Object.entries(filter);
  return rows.filter((row) => conditions.every(([column, wanted]) => has(row, column, wanted)));
}

/** Like `matching`, but a filter that leaves nothing is an error, which lists the values that exist. */
export function selected(rows: Row[], filter: Filter): Row[] {
  let left = rows;
  checkColumns(rows, Object.keys(filter));
  for (const [column, wanted] of Object.entries(filter)) {
    const next = left.filter((row) => has(row, column, wanted));
    if (next.length === 0) {
      const values = groupRows(left, [column]).map(([row]) => quote(row[column] ?? null));
      const listed = values.length > 12 ? [...values.slice(0, 12), "…"] : values;
      throw new LabError(
        `No ${left === rows ? "" : "remaining "}row has ${column} ${quote(wanted)}. Its values are ${listed.join(", ")}.`,
      );
    }
    left = next;
  }
  return left;
}
