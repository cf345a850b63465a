/**
 * What has been measured on one run, as JSON Lines: a header with the settings and provenance, then
 * a row a line. The run store and data/ hold the same files.
 */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LabError, messageOf } from "../base/errors";
import type { Row } from "../base/rows";
import { toJson, versioned, withoutVersion } from "../base/stored";
import type { Args } from "../config/args";
import type { EvaluationOptions } from "../evaluation/plan";
import { writeWhole } from "../files/atomic";
import { hashOf } from "../files/hash";
import { runKey, storedFolder } from "../runs/identity";
import type { Job } from "./card";

/** The results that ship with the lab. */
export const DATA_FOLDER = join(__dirname, "..", "..", "data");

/** A part of a result: the training curve, an analysis, or one evaluation of the final model. */
export type Measure = "training" | "coverage" | "sparsity" | "attention" | EvaluationOptions;

export interface Result {
  provenance: Row;
  parts: Record<string, { measure: Measure; rows: Row[] }>;
}

/** What a job asks for, by the name that its rows get in the `evaluation` column. */
export function measuresOf({ kind, evaluations }: Job): [string, Measure][] {
  const named = (...names: Extract<Measure, string>[]): [string, Measure][] =>
    names.map((name) => [name, name]);
  return {
    training: [...named("training"), ...Object.entries(evaluations)],
    coverage: named("coverage"),
    untuned: Object.entries(evaluations),
    attention: named("sparsity", "attention"),
  }[kind];
}

export function partKey(measure: Measure): string {
  return typeof measure === "string" ? measure : hashOf(measure).slice(0, 8);
}

/** A job that trains nothing has its folder named apart from the run of the same settings. */
function suffix({ kind }: Job): string {
  return kind === "training" ? "" : `-${kind}`;
}

export function jobFolder(job: Job): string {
  return storedFolder(job.args) + suffix(job);
}

export function resultPathIn(folder: string): string {
  return join(folder, "results.jsonl");
}

export function recordedResultPath(job: Job): string {
  return join(DATA_FOLDER, "results", `${runKey(job.args)}${suffix(job)}.jsonl`);
}

export function readResult(path: string): Result {
  if (!existsSync(path)) return { provenance: {}, parts: {} };
  try {
    const [header, ...lines] = readFileSync(path, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const { provenance, measures } = withoutVersion(header, "It") as {
      provenance: Row;
      measures: Record<string, Measure>;
    };
    const parts: Result["parts"] = Object.fromEntries(
      Object.entries(measures).map(([key, measure]) => [key, { measure, rows: [] }]),
    );
    for (const { part, ...row } of lines) parts[part].rows.push(row);
    return { provenance, parts };
  } catch (error) {
    throw new LabError(`${path} cannot be read: ${messageOf(error)}`);
  }
}

export function writeResult(path: string, args: Args, { provenance, parts }: Result): void {
  const entries = Object.entries(parts);
  const measures = Object.fromEntries(entries.map(([key, { measure }]) => [key, measure]));
  const header = versioned({
    settings: { ...args.given(), output_base_dir: undefined },
    provenance,
    measures,
  });
  const rows = entries.flatMap(([part, { rows }]) =>
    rows.map((row) => JSON.stringify({ part, ...row }, rounded)),
  );
  writeWhole(path, `${[toJson(header), ...rows].join("\n")}\n`);
}

function rounded(_: string, value: unknown): unknown {
  return typeof value === "number" && !Number.isInteger(value)
    ? Number(value.toPrecision(6))
    : value;
}

/** The job's tidy rows, if the result has all of its parts. */
export function tidyRows(job: Job, { parts }: Result): Row[] | undefined {
  const measures = measuresOf(job);
  if (!measures.every(([, measure]) => partKey(measure) in parts)) return undefined;
  return measures.flatMap(([evaluation, measure]) =>
    parts[partKey(measure)].rows.map((row) => {
      // What the card varies keeps its column, when an evaluation or the schedule has another value.
      const prefix = typeof measure !== "string" ? "eval_" : measure === "training" ? "step_" : "";
      const own = Object.entries(row).map(([name, value]) => [
        name in job.labels ? prefix + name : name,
        value,
      ]);
      return { ...job.labels, evaluation, ...Object.fromEntries(own) };
    }),
  );
}
