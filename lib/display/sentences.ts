/** Numbers for prose. */
import type { Effect } from "../papers/claims/verdicts";
import { mixedConditions } from "../tables/conditions";
import { toRows, type Table } from "../tables/frames";
import { checkColumns, selected, type Filter } from "../tables/rows";
import { summarizeRows, withValue, type Averaging } from "../tables/statistics";
import { caption } from "./labels";

/** Such as "0.52 (0.41 to 0.63)". */
export function effectText({ mean, low, high }: Effect, digits = 2): string {
  if (mean === null) return "not measured in these runs";
  const format = new Intl.NumberFormat("en", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    signDisplay: "negative",
  });
  const shown = (value: number): string => format.format(value).replace("-", "−");
  return low === null || high === null
    ? shown(mean)
    : `${shown(mean)} (${shown(low)} to ${shown(high)})`;
}

export interface MeanTextOptions extends Averaging {
  /** Default: accuracy. */
  value?: string;
  digits?: number;
}

/**
 * For a sentence: the mean across seeds of the rows that pass the filter, with its 95% interval. Where
 * conditions still vary it lists them, as in "0.93 (0.90 to 0.96) for α = 0 and 0.88 (0.80 to 0.96) for α = 2".
 */
export function meanText(
  table: Table,
  filter: Filter = {},
  { value = "accuracy", digits, over }: MeanTextOptions = {},
): string {
  const all = toRows(table);
  checkColumns(all, [value]);
  const rows = withValue(selected(all, filter), value);
  if (rows.length === 0) return "unknown";
  const columns = mixedConditions([rows], value, over);
  const parts = summarizeRows(rows, value, columns, { over }).map((row) => {
    const conditions = columns.map((column) =>
      caption(column, row[column]).replace(/^[A-Z](?=[a-z]+( |$))/, (first) => first.toLowerCase()),
    );
    return effectText(row, digits) + (columns.length > 0 ? ` for ${conditions.join(", ")}` : "");
  });
  const [last] = parts.splice(-1);
  return parts.length > 0 ? `${parts.join(columns.length > 1 ? "; " : ", ")} and ${last}` : last;
}
