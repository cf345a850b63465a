/** `sweep`, and the commands around it. */
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import { watched, watchSweep } from "../display/watch";
import { fetchFor, isAtHand } from "../huggingface/hub";
import { CARDS } from "../papers/cards";
import { findCard } from "../papers/find-card";
import { describe, expandCard, type Job } from "../sweeps/card";
import { completeJob } from "../sweeps/job";
import { workerSlots } from "../sweeps/pool";
import { jobFolder } from "../sweeps/results";
import {
  arrayTask,
  notQueued,
  splitIntoArrays,
  submitArray,
  type ArrayOptions,
} from "../sweeps/slurm";
import { dryRunRows, statusOf } from "../sweeps/status";
import { knownRows, record } from "../sweeps/sweep";
import { toCsv } from "../tables/frames";
import { note, print, printLines } from "./output";

export interface SweepOptions {
  scale?: string;
  seeds?: number[];
  store?: string;
  workers?: number;
  retrain?: boolean;
  record?: boolean;
  dryRun?: boolean;
  slurm?: boolean;
  csv?: boolean;
}

function jobsOf(
  source: string,
  { scale, seeds, store }: SweepOptions,
): { name: string; jobs: Job[] } {
  const card = findCard(source);
  return {
    name: card.name,
    jobs: expandCard(card, { scale, seeds, settings: store ? { output_base_dir: store } : {} }),
  };
}

function printRows(rows: Row[], { csv }: SweepOptions): Promise<void> {
  return csv ? print(toCsv(rows)) : printLines(rows);
}

export async function sweep(
  source: string,
  sbatchOptions: string[],
  options: SweepOptions,
): Promise<void> {
  if (sbatchOptions.length > 0 && !options.slurm)
    throw new LabError(`sweep takes one card; ${sbatchOptions.join(" ")} is left over.`);
  const { name, jobs } = jobsOf(source, options);
  const retrain = options.retrain || options.record;
  if (options.dryRun) return dryRun(jobs, { ...options, retrain });
  if (options.slurm)
    return submit(
      jobs.filter((job) => !knownRows(job, retrain)),
      { name, workers: options.workers, sbatchOptions },
    );

  const { rows, failures } = await watchSweep(name, jobs, { retrain, workers: options.workers });
  await printRows(rows, options);
  if (failures.length > 0)
    throw new LabError(`${failures.length} of ${jobs.length} runs failed.\n${failures.join("\n")}`);
  if (!options.record) return;
  const command = [
    "npx cot-icl sweep",
    source,
    ...(options.scale ? ["--scale", options.scale] : []),
    "--record",
  ].join(" ");
  for (const job of jobs) record(job, command, findCard(source).ships_model_of);
}

async function dryRun(jobs: Job[], options: SweepOptions): Promise<void> {
  const rows = dryRunRows(jobs, options.retrain);
  await printRows(rows, options);
  const pending = jobs.filter((job) => !knownRows(job, options.retrain));
  const sized = pending.filter(({ args }) => isAtHand(args));
  if (sized.length < pending.length)
    note(
      `${pending.length - sized.length} runs have a model that is not downloaded yet, and so no estimate.`,
    );
  const seconds = sized.map((job) => Number(rows[jobs.indexOf(job)].seconds));
  const workers = Math.max(1, workerSlots(sized, options.workers).length);
  const minutes = Math.max(0, ...seconds, seconds.reduce((a, b) => a + b, 0) / workers) / 60;
  note(
    `${jobs.length} runs, ${pending.length} still to do: about ${Math.ceil(minutes).toLocaleString("en")} min on ${workers} worker(s) here.`,
  );
}

async function submit(pending: Job[], options: Omit<ArrayOptions, "command">): Promise<void> {
  if (pending.length === 0) return note("Every run is finished; nothing was submitted.");
  const jobs = notQueued(pending);
  if (jobs.length < pending.length)
    note(`${pending.length - jobs.length} runs are in Slurm's queue already.`);
  if (jobs.length === 0) return;
  // Compute nodes often cannot reach the hub.
  for (const { args } of jobs) await fetchFor(args);
  const command = [process.execPath, require.resolve("./main"), "array-task"];
  for (const array of splitIntoArrays(jobs)) {
    const { id, logs } = submitArray(array, { ...options, command });
    console.log(id);
    note(`Submitted ${array.length} runs as job array ${id}. Their logs go to ${logs}.`);
  }
}

export async function runArrayTask(jobsFile: string, index: number): Promise<void> {
  const job = arrayTask(jobsFile, index);
  const noteStatus = (): void => note(`${describe(job.labels)}: ${statusOf(job, true)}`);
  noteStatus();
  await watched("Training", undefined, (signal, onProgress) =>
    completeJob(job, { signal, onProgress }),
  );
  noteStatus();
}

export function status(source: string, options: SweepOptions): Promise<void> {
  const rows = jobsOf(source, options).jobs.map((job) => ({
    ...job.labels,
    status: statusOf(job, options.retrain),
    folder: jobFolder(job),
  }));
  return printRows(rows, options);
}

export function listCards(): Promise<void> {
  const width = Math.max(...CARDS.map(({ name }) => name.length));
  return print(
    CARDS.map(({ name, description }) => `${name.padEnd(width)}  ${description}\n`).join(""),
  );
}
