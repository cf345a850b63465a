import type { Series } from "danfojs-node";
import { formatFrame, textTable } from "../tables/format";
import { toRows, type Table } from "../tables/frames";
import { columnsOf } from "../tables/rows";
import { escapeHtml } from "./html";
import { show } from "./notebook";

export interface TableOptions {
  /** Decimals in a column of fractions. Default: 3. */
  digits?: number;
  caption?: string;
}

const MOST_ROWS = 200;

/** Shows a frame, a Series or a list of rows. */
export function showTable(table: Table | Series, { digits, caption }: TableOptions = {}): void {
  const rows = toRows(table as Table);
  const names = columnsOf(rows);
  const grid = {
    columns: names,
    index: Array.isArray(table) ? [] : table.index,
    values: rows.map((row) => names.map((name) => row[name])),
  };
  const columns = formatFrame(grid, MOST_ROWS, digits);
  const notes = [
    ...(caption ? [caption] : []),
    ...(rows.length === 0 ? ["No rows."] : []),
    ...(rows.length > MOST_ROWS ? [`The first ${MOST_ROWS} of ${rows.length} rows.`] : []),
  ];

  const htmlLine = (line: number, tag: string): string => {
    const cells = columns.map(({ texts, isNumeric }) => {
      const style = isNumeric ? "" : ' style="text-align:left"';
      return `<${tag}${style}>${escapeHtml(texts[line])}</${tag}>`;
    });
    return `<tr>${cells.join("")}</tr>`;
  };
  const body = rows
    .slice(0, MOST_ROWS)
    .map((_, i) => htmlLine(i + 1, "td"))
    .join("\n");
  show(
    notes.map((note) => `<p>${escapeHtml(note)}</p>`).join("") +
      `<table style="margin-left:0"><thead>${htmlLine(0, "th")}</thead><tbody>${body}</tbody></table>`,
    [...notes, textTable(columns)].join("\n"),
  );
}
