/** Gets every run of a card: from the recorded results, from the run store, or by running it. */
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import { fetchFor } from "../huggingface/hub";
import { loadModel } from "../huggingface/load-save";
import type { Model } from "../models/model";
import { runKey, storedFolder } from "../runs/identity";
import { Run } from "../runs/run";
import { matching } from "../tables/statistics";
import { describe, type Job } from "./card";
import { jobFlops } from "./job-costs";
import { runJobs, type PoolOptions } from "./pool";
import {
  DATA_FOLDER,
  jobFolder,
  measuresOf,
  partKey,
  readResult,
  recordedResultPath,
  resultPathIn,
  tidyRows,
  writeResult,
} from "./results";
import { trainRun, type TrainOptions } from "./train-run";

export interface SweepOptions extends Pick<PoolOptions, "workers" | "signal"> {
  /** Ignores the recorded results. What the run store holds is still used. */
  retrain?: boolean;
  onProgress?(fraction: number, finished: number, total: number): void;
}

export interface SweepOutcome {
  /** A failed run has one row, with its `error`. */
  rows: Row[];
  failures: string[];
}

export function recordedRows(job: Job): Row[] | undefined {
  return tidyRows(job, readResult(recordedResultPath(job)));
}

export function storedRows(job: Job): Row[] | undefined {
  return tidyRows(job, readResult(resultPathIn(jobFolder(job))));
}

export function knownRows(job: Job, retrain = false): Row[] | undefined {
  return (retrain ? undefined : recordedRows(job)) ?? storedRows(job);
}

export async function sweepJobs(
  jobs: Job[],
  { retrain, onProgress, ...pool }: SweepOptions = {},
): Promise<SweepOutcome> {
  const found = new Map(jobs.map((job) => [job, knownRows(job, retrain)]));
  const pending = jobs.filter((job) => !found.get(job));
  for (const { args } of pending) await fetchFor(args, { signal: pool.signal });
  const cost = new Map(pending.map((job) => [job, jobFlops(job)]));
  // Longest first, so that no core is left with a long run at the end.
  pending.sort((a, b) => cost.get(b)! - cost.get(a)!);
  const whole = [...cost.values()].reduce((a, b) => a + b, 0);
  const fractions = new Map<Job, number>();
  const failures: string[] = [];
  let finished = 0;

  const report = (job: Job, fraction: number): void => {
    fractions.set(job, fraction);
    const done = [...fractions].reduce((sum, [each, share]) => sum + share * cost.get(each)!, 0);
    onProgress?.(done / whole, finished, pending.length);
  };
  const onDone = (job: Job, error?: string): void => {
    finished++;
    found.set(job, error === undefined ? storedRows(job) : [{ ...job.labels, error }]);
    if (error !== undefined) failures.push(`${describe(job.labels)}: ${error}`);
    report(job, 1);
  };
  await runJobs(pending, { ...pool, onProgress: report, onDone });
  return { rows: jobs.flatMap((job) => found.get(job)!), failures };
}

export function shippedModel(job: Job): string {
  return join(DATA_FOLDER, "models", runKey(job.args));
}

/** Copies a finished job's results from the run store to data/, beside those that other cards put there. */
export function record(job: Job, command: string, shipsModelOf?: Row): void {
  const stored = readResult(resultPathIn(jobFolder(job)));
  const path = recordedResultPath(job);
  const parts = readResult(path).parts;
  for (const [, measure] of measuresOf(job))
    parts[partKey(measure)] = stored.parts[partKey(measure)];
  writeResult(path, job.args, { provenance: { ...stored.provenance, command }, parts });
  if (shipsModelOf && matching([job.labels], shipsModelOf).length > 0)
    cpSync(new Run(storedFolder(job.args), job.args).path("final_model"), shippedModel(job), {
      recursive: true,
    });
}

/** The final model of the first job with these labels. It is trained if it neither ships nor is stored. */
export async function modelOfJob(
  jobs: Job[],
  labels: Row,
  options: TrainOptions & { retrain?: boolean },
): Promise<Model> {
  const [first] = matching(
    jobs.map((job) => job.labels),
    labels,
  );
  const job = jobs.find((each) => each.labels === first);
  if (!job) throw new LabError(`The card has no run with ${describe(labels)}.`);
  if (!options.retrain && existsSync(shippedModel(job))) return loadModel(shippedModel(job));
  return (await trainRun(job.args, options)).model();
}
