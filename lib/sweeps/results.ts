/**
 * What has been measured on one run, as JSON Lines: a header with the settings and provenance, then
 * a row a line. The run store and data/ hold the same files.
 */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { mapValues } from "../base/collections";
import { LabError, messageOf } from "../base/errors";
import type { Probe } from "../base/probe";
import type { Row, SweepRow } from "../base/rows";
import { toJson, versioned, withoutVersion } from "../base/stored";
import { portableSettings, type Args } from "../config/args";
import { writeWhole } from "../files/atomic";
import { hashOf } from "../files/hash";
import { DATA_FOLDER } from "../files/shipped";
import { runKey } from "../runs/identity";
import type { Job } from "./card";

/** A part of a result: the training curve, an analysis, or one evaluation of the final model. */
export type Measure =
  "training" | "coverage" | "sparsity" | "attention" | Job["evaluations"][string];

export interface Result {
  provenance: Row;
  /** Of the run. Format 1 has no probes. */
  probe?: Probe;
  parts: Record<string, { measure: Measure; probe?: Probe; rows: Row[] }>;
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
export function suffixOf({ kind }: Pick<Job, "kind">): string {
  return kind === "training" ? "" : `-${kind}`;
}

export function resultPathIn(folder: string): string {
  return join(folder, "results.jsonl");
}

export function recordedResultPath(job: Job): string {
  return join(DATA_FOLDER, "results", `${runKey(job.args)}${suffixOf(job)}.jsonl`);
}

export function readResult(path: string): Result {
  if (!existsSync(path)) return { provenance: {}, parts: {} };
  try {
    const [header, ...lines] = readFileSync(path, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const { provenance, measures, probe, probes } = withoutVersion(header, "It") as Omit<
      Result,
      "parts"
    > & {
      measures: Record<string, Measure>;
      probes?: Record<string, Probe>;
    };
    const parts: Result["parts"] = mapValues(measures, (measure, key) => ({
      measure,
      probe: probes?.[key],
      rows: [],
    }));
    for (const { part, ...row } of lines) parts[part].rows.push(row);
    return { provenance, probe, parts };
  } catch (error) {
    throw new LabError(`${path} cannot be read: ${messageOf(error)}`);
  }
}

export function writeResult(path: string, args: Args, { provenance, probe, parts }: Result): void {
  const entries = Object.entries(parts);
  const header = versioned({
    settings: portableSettings(args),
    provenance,
    measures: mapValues(parts, ({ measure }) => measure),
    probe,
    probes: mapValues(parts, (part) => part.probe),
  });
  const rows = entries.flatMap(([part, { rows }]) =>
    rows.map((row) => JSON.stringify({ part, ...row }, shortened)),
  );
  writeWhole(path, `${[toJson(header), ...rows].join("\n")}\n`);
}

function shortened(_: string, value: unknown): unknown {
  return typeof value === "number" && !Number.isInteger(value)
    ? Number(value.toPrecision(6))
    : value;
}

export function hasEveryPart(job: Job, { parts }: Result): boolean {
  return measuresOf(job).every(([, measure]) => partKey(measure) in parts);
}

export function tidyRows(job: Job, { parts }: Result): SweepRow[] {
  return measuresOf(job).flatMap(([evaluation, measure]) =>
    parts[partKey(measure)].rows.map((row) => {
      // What the card varies keeps its column, when an evaluation or the schedule has another value.
      const prefix = typeof measure !== "string" ? "eval_" : measure === "training" ? "step_" : "";
      const own = Object.entries(row).map(([name, value]) => [
        name in job.labels ? prefix + name : name,
        value,
      ]);
      return {
        ...job.labels,
        evaluation,
        ...Object.fromEntries(own),
        ...(job.scale && { card_scale: job.scale }),
      } as SweepRow;
    }),
  );
}
