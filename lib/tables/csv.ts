import { stringify } from "csv-stringify/sync";
import type { Row } from "../base/rows";
import { columnsOf } from "./rows";

/** Text that a spreadsheet would run as a formula is escaped, and a missing number is an empty cell. */
export function csvOf(lines: unknown[][], delimiter = ","): string {
  const string = (text: string): string => (/^[=+\-@\t\r]/.test(text) ? `'${text}` : text);
  const number = (value: number): string => (Number.isNaN(value) ? "" : String(value));
  return stringify(lines, { delimiter, cast: { string, number, boolean: String } });
}

export function rowsAsCsv(rows: Row[]): string {
  const columns = columnsOf(rows);
  return csvOf([columns, ...rows.map((row) => columns.map((column) => row[column] ?? null))]);
}
