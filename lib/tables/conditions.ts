/** Which columns say under what conditions a row was measured. Only seeds are averaged unasked. */
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import { revived } from "../base/stored";
import { settingsSchema } from "../config/schema";
import { columnsOf, groupRows } from "./rows";

/** Those of evaluations and analyses, and a card's arms. The settings are conditions too. */
const NAMED = [
  ...[
    "card_scale",
    "arm",
    "alpha",
    "evaluation",
    "step",
    "mode",
    "samples",
    "dropped",
    "processors",
    "dags",
  ],
  ...["method", "edit", "thought", "example", "position", "layer", "head", "parent", "offset"],
];

export function isNamedCondition(column: string): boolean {
  const settings = settingsSchema.shape;
  return (
    column !== "seed" &&
    (NAMED.includes(column) || Object.hasOwn(settings, column.replace(/^eval_/, "")))
  );
}

/**
 * The columns with the name of a condition, and then whichever others it takes to tell the rows of a seed
 * apart. `lr` has to earn its place that way, because in a training curve it is the rate of each step.
 */
export function conditionsOf(rows: Row[], measured: string[] = []): string[] {
  const columns = columnsOf(rows).filter(
    (column) => column !== "seed" && !measured.includes(column),
  );
  // A sweep puts what its card varies before the seed.
  const [first] = rows.filter((row) => "evaluation" in row && "seed" in row).map(Object.keys);
  const varied = first?.slice(0, first.indexOf("seed")) ?? [];
  const isScheduled = (column: string): boolean => column === "lr" && columns.includes("step");
  const conditions = columns.filter(
    (column) =>
      (isNamedCondition(column) && !isScheduled(column)) ||
      (varied.includes(column) && first.indexOf("evaluation") > varied.length),
  );
  let groups = groupRows(rows, ["seed", ...conditions]).filter(({ length }) => length > 1);
  // Measurements are seldom whole numbers or text, so those are tried first.
  const isFractional = (column: string): number =>
    Number(
      !isScheduled(column) &&
        rows.some((row) => typeof row[column] === "number" && row[column] % 1 !== 0),
    );
  for (const column of groups.length > 0
    ? columns.toSorted((a, b) => isFractional(a) - isFractional(b))
    : []) {
    if (!varies(groups, column)) continue;
    conditions.push(column);
    groups = groups
      .flatMap((group) => groupRows(group, [column]))
      .filter(({ length }) => length > 1);
  }
  return conditions;
}

function varies(groups: Row[][], column: string): boolean {
  return groups.some((group) =>
    group.some((row) => revived(row[column] ?? null) !== revived(group[0][column] ?? null)),
  );
}

/** The fewest further conditions by which these groups have to be split, for each to hold one measurement. */
export function mixedConditions(groups: Row[][], value: string, over: string[] = []): string[] {
  const mixed: string[] = [];
  // What follows from a column that is averaged over, as a step's rate does, is averaged with it.
  let parts = groups.flatMap((group) => groupRows(group, over));
  for (const column of conditionsOf(groups.flat(), [value])) {
    if (!varies(parts, column)) continue;
    mixed.push(column);
    parts = parts.flatMap((part) => groupRows(part, [column]));
  }
  return mixed;
}

/** For a result that has no room for further columns. */
export function checkUnmixed(
  groups: Row[][],
  value: string,
  over: string[] | undefined,
  remedy: string,
): void {
  const mixed = mixedConditions(groups, value, over);
  if (mixed.length === 0) return;
  throw new LabError(
    `Rows that differ in ${mixed.join(", ")} would be averaged, and only seeds are. ${remedy}, or average on purpose with over: ${JSON.stringify(mixed)}.`,
  );
}
