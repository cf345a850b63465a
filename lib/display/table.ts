import type { Cell } from "../base/rows";
import { toRows, type Table } from "../tables/frames";
import { columnsOf } from "../tables/statistics";
import { escapeHtml } from "./html";
import { revived, valueLabel } from "./labels";
import { show } from "./notebook";

export interface TableOptions {
  /** Decimals in a column of fractions. Default: 3. */
  digits?: number;
  caption?: string;
}

const MOST_ROWS = 200;

interface Column {
  /** The header, then a text for each row. */
  texts: string[];
  isNumeric: boolean;
}

function formatColumn(name: string, cells: Cell[], digits: number): Column {
  const numbers = cells.filter((cell) => typeof cell === "number");
  // Settings such as 0, 0.5 and 2 read best as written; measurements line up.
  const isMeasured = numbers.some((value) => Number(value.toFixed(1)) !== value);
  const format = (cell: Cell): string => {
    if (cell === null) return "";
    if (!isMeasured || typeof cell !== "number" || !Number.isFinite(cell)) return valueLabel(cell);
    const wouldVanish = cell !== 0 && numbers.every((value) => Math.abs(value) < 10 ** -digits);
    return wouldVanish ? cell.toExponential(1) : cell.toFixed(digits);
  };
  return { texts: [name, ...cells.map(format)], isNumeric: numbers.length > 0 };
}

export function showTable(table: Table, { digits = 3, caption }: TableOptions = {}): void {
  const all = toRows(table);
  const rows = all.slice(0, MOST_ROWS);
  const columns = columnsOf(rows).map((name) => {
    const cells = rows.map((row) => revived(row[name]));
    return formatColumn(name, cells, digits);
  });
  const notes = [
    ...(caption ? [caption] : []),
    ...(all.length === 0 ? ["No rows."] : []),
    ...(all.length > rows.length ? [`The first ${rows.length} of ${all.length} rows.`] : []),
  ];

  const htmlLine = (line: number, tag: string): string => {
    const cells = columns.map(({ texts, isNumeric }) => {
      const style = isNumeric ? "" : ' style="text-align:left"';
      return `<${tag}${style}>${escapeHtml(texts[line])}</${tag}>`;
    });
    return `<tr>${cells.join("")}</tr>`;
  };
  const widths = columns.map(({ texts }) => Math.max(...texts.map((text) => text.length)));
  const textLine = (line: number): string =>
    columns.map(({ texts }, i) => texts[line].padStart(widths[i])).join("  ");

  const body = rows.map((_, i) => htmlLine(i + 1, "td")).join("\n");
  show(
    notes.map((note) => `<p>${escapeHtml(note)}</p>`).join("") +
      `<table style="margin-left:0"><thead>${htmlLine(0, "th")}</thead><tbody>${body}</tbody></table>`,
    [...notes, textLine(0), ...rows.map((_, i) => textLine(i + 1))].join("\n"),
  );
}
