/** Cells as text. */
import { listOf } from "../base/collections";
import type { Cell } from "../base/rows";
import { revived } from "../base/stored";
import { isNamedCondition } from "./conditions";

const DIGITS = 3;

export function valueLabel(cell: Cell | undefined): string {
  const value = revived(cell);
  if (typeof value !== "number") return String(value ?? "none");
  return String(rounded(value, 6)).replace("Infinity", "∞");
}

/** Few digits keep outputs small, and equal on machines whose last bits differ. */
export function rounded(value: number, digits = 4): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(digits));
}

export interface TextColumn {
  /** The header, then a text for each row. */
  texts: string[];
  isNumeric: boolean;
}

/** Settings read as they were written. Measurements line up, but none that is not 0 is shown as 0. */
export function formatColumn(name: string, cells: Cell[], digits?: number): TextColumn {
  const numbers = cells.filter((cell) => typeof cell === "number");
  const isMeasured =
    !isNamedCondition(name) && numbers.some((value) => Number(value.toFixed(1)) !== value);
  const smallest = digits === undefined ? 10 ** (1 - DIGITS) : 0.5 * 10 ** -digits;
  const format = (cell: Cell): string => {
    if (cell === null || Number.isNaN(cell)) return "";
    if (!isMeasured || typeof cell !== "number" || !Number.isFinite(cell)) return valueLabel(cell);
    return cell !== 0 && Math.abs(cell) < smallest
      ? String(rounded(cell, digits ? 1 : 2))
      : cell.toFixed(digits ?? DIGITS);
  };
  return { texts: [name, ...cells.map(format)], isNumeric: numbers.length > 0 };
}

export function textTable(columns: TextColumn[]): string {
  const padded = columns.map(({ texts }) => {
    const flat = texts.map((text) =>
      text.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1)),
    );
    const width = Math.max(...flat.map(({ length }) => length));
    return flat.map((text) => text.padStart(width));
  });
  return (padded[0] ?? [])
    .map((_, line) => padded.map((texts) => texts[line]).join("  "))
    .join("\n");
}

/** What a table is made from: a frame, or a Series, which has a single column. */
export interface Grid {
  columns: string[];
  index: (string | number)[];
  values: unknown[];
}

/** The first `most` rows, after their labels if those are anything but 0, 1, 2, … */
export function formatFrame(
  { columns, index, values }: Grid,
  most: number,
  digits?: number,
): TextColumn[] {
  const rows = values.slice(0, most).map(listOf) as Cell[][];
  const formatted = columns.map((name, i) =>
    formatColumn(
      name,
      rows.map((row) => revived(row[i] ?? null)),
      digits,
    ),
  );
  const labels = { texts: ["", ...index.slice(0, most).map(valueLabel)], isNumeric: false };
  return index.every((label, i) => label === i) ? formatted : [labels, ...formatted];
}
