/** `sweep`, and the commands around it. */
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import { duration } from "../display/progress";
import { watched, watchSweep } from "../display/watch";
import { fetchFor, isAtHand } from "../huggingface/hub";
import { CARDS } from "../papers/cards";
import { findCard } from "../papers/find-card";
import { describe, expandCard, type Job } from "../sweeps/card";
import { dryRunRows } from "../sweeps/dry-run";
import { completeJob } from "../sweeps/job";
import { jobSeconds, totalSeconds } from "../sweeps/job-costs";
import { lookUp, lookUpAll } from "../sweeps/lookup";
import { workerSlots } from "../sweeps/pool";
import { record } from "../sweeps/recorded";
import {
  arrayTask,
  notQueued,
  splitIntoArrays,
  submitArray,
  type ArrayOptions,
} from "../sweeps/slurm";
import { deleteRun, storeRows } from "../sweeps/store";
import { rowsAsCsv } from "../tables/csv";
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
  allowLong?: boolean;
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
  return csv ? print(rowsAsCsv(rows)) : printLines(rows);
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
  if (options.slurm) {
    const findings = await lookUpAll(jobs, retrain);
    return submit(
      jobs.filter((_, i) => !findings[i].rows),
      { name, workers: options.workers, sbatchOptions },
    );
  }

  const { workers, allowLong } = options;
  const { rows, failures, folders } = await watchSweep(name, jobs, { retrain, workers, allowLong });
  await printRows(rows, options);
  if (failures.length > 0) throw new LabError(`${failures.length} of ${jobs.length} runs failed.`);
  if (!options.record) return;
  const command = [
    "npx cot-icl sweep",
    source,
    ...(options.scale ? ["--scale", options.scale] : []),
    "--record",
  ].join(" ");
  for (const [i, job] of jobs.entries())
    await record(job, folders[i], command, findCard(source).ships_model_of);
}

async function dryRun(jobs: Job[], options: SweepOptions): Promise<void> {
  const findings = await lookUpAll(jobs, options.retrain);
  await printRows(dryRunRows(jobs, findings), options);
  const pending = jobs.filter((_, i) => !findings[i].rows);
  const sized = pending.filter(({ args }) => isAtHand(args));
  if (sized.length < pending.length)
    note(
      `${pending.length - sized.length} runs have a model that is not downloaded yet, and so no estimate.`,
    );
  const workers = Math.max(1, workerSlots(sized, options.workers).length);
  const time = duration(totalSeconds(sized.map(jobSeconds), workers));
  note(
    `${jobs.length} runs, ${pending.length} still to do: about ${time} on ${workers} worker(s) here.`,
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
  const noteStatus = async (): Promise<void> =>
    note(`${describe(job.labels)}: ${(await lookUp(job, true)).status}`);
  await noteStatus();
  await watched("Training", undefined, (signal, onProgress) =>
    completeJob(job, { signal, onProgress }),
  );
  await noteStatus();
}

export async function status(source: string, options: SweepOptions): Promise<void> {
  const { jobs } = jobsOf(source, options);
  const findings = await lookUpAll(jobs, options.retrain);
  await printRows(
    findings.map(({ status, folder }, i) => ({ ...jobs[i].labels, status, folder })),
    options,
  );
}

export async function listRuns(options: SweepOptions & { delete?: string }): Promise<void> {
  if (options.delete === undefined) return printRows(await storeRows(options.store), options);
  await deleteRun(options.delete, options.store);
  note(`Deleted ${options.delete}.`);
}

export function listCards(): Promise<void> {
  const width = Math.max(...CARDS.map(({ name }) => name.length));
  return print(
    CARDS.map(({ name, description }) => `${name.padEnd(width)}  ${description}\n`).join(""),
  );
}
