/** A sweep as Slurm job arrays over the shared run store. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { LabError } from "../base/errors";
import { toJson, versioned, withoutVersion } from "../base/stored";
import { writeWhole } from "../files/atomic";
import { hashOf } from "../files/hash";
import { readMapping } from "../files/read-mapping";
import type { Job } from "./card";
import { packJob, unpackJob, type PackedJob } from "./packed-job";
import { WORKER_ENVIRONMENT } from "./pool";

const JOBS_FILE = "jobs.json";

/**
 * Names and paths reach it as arguments, so none is ever read as shell code. `exec` lets Slurm's
 * SIGTERM reach the task, which then saves a checkpoint.
 */
const SCRIPT = [
  "#!/bin/sh",
  ...Object.entries(WORKER_ENVIRONMENT).map(([name, value]) => `export ${name}=${value}`),
  'exec "$@" "$SLURM_ARRAY_TASK_ID"\n',
].join("\n");

export interface ArrayOptions {
  name: string;
  /** Does one task, given the file of jobs and an index. */
  command: string[];
  /** The most tasks of an array that run at once. */
  workers?: number;
  sbatchOptions: string[];
}

function slurm(program: string, args: string[]): string {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (error)
    throw new LabError(`${program} could not be started; --slurm needs Slurm's commands on PATH.`);
  if (status !== 0) throw new LabError(`${program} failed: ${stderr.trim()}`);
  return stdout.trim();
}

function arrayFolder({ settings }: PackedJob, key: string): string {
  return join(settings.output_base_dir!, "slurm", key);
}

function readJobs(jobsFile: string): PackedJob[] {
  return (withoutVersion(readMapping(jobsFile), jobsFile) as { jobs: PackedJob[] }).jobs;
}

/** The jobs that no waiting or running task has. A task's working folder leads to its job. */
export function notQueued(jobs: Job[]): Job[] {
  const packed = jobs.map(packJob);
  const tasks = slurm("squeue", [
    "--me",
    "--array",
    "--noheader",
    "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED",
    "--format=%K %Z",
  ]).split("\n");
  const arrays = new Map<string, PackedJob[]>();
  const queued = new Set<string>();
  for (const task of tasks) {
    const file = join(arrayFolder(packed[0], basename(task)), JOBS_FILE);
    if (!arrays.has(file)) arrays.set(file, existsSync(file) ? readJobs(file) : []);
    const job = arrays.get(file)![parseInt(task)];
    if (job) queued.add(hashOf(job));
  }
  return jobs.filter((_, i) => !queued.has(hashOf(packed[i])));
}

/** The jobs in groups that are no larger than this cluster lets an array be. */
export function splitIntoArrays(jobs: Job[]): Job[][] {
  const config = slurm("scontrol", ["show", "config"]);
  const limits = [...config.matchAll(/(?:MaxArraySize|max_array_tasks) *= *(\d+)/g)];
  const size = Math.min(jobs.length, ...limits.map(([, limit]) => Number(limit)));
  if (size === 0) throw new LabError("This cluster allows no job arrays: its MaxArraySize is 0.");
  return Array.from({ length: Math.ceil(jobs.length / size) }, (_, i) =>
    jobs.slice(i * size, (i + 1) * size),
  );
}

/** Submits a task for each job. */
export function submitArray(
  jobs: Job[],
  { name, command, workers, sbatchOptions }: ArrayOptions,
): { id: string; logs: string } {
  const packed = jobs.map(packJob);
  const logs = arrayFolder(packed[0], hashOf(packed));
  if (logs.includes("\\"))
    throw new LabError(`Slurm cannot write logs to ${logs}. Choose a store with no backslash.`);
  const [jobsFile, script] = [join(logs, JOBS_FILE), join(logs, "task.sh")];
  writeWhole(jobsFile, toJson(versioned({ jobs: packed })));
  writeWhole(script, SCRIPT);

  const answer = slurm("sbatch", [
    `--job-name=${name}`,
    // Slurm reads the whole path as a pattern, even the working folder before a relative one.
    `--output=${join(logs.replaceAll("%", "%%"), "%A_%a.log")}`,
    "--open-mode=append",
    "--requeue",
    ...sbatchOptions,
    // These come last, so that no option of the user's replaces them.
    `--array=0-${jobs.length - 1}${workers ? `%${workers}` : ""}`,
    `--chdir=${logs}`,
    "--parsable",
    script,
    ...command,
    jobsFile,
  ]);
  return { id: answer.split(";")[0], logs };
}

export function arrayTask(jobsFile: string, index: number): Job {
  const job = readJobs(jobsFile)[index];
  if (!job) throw new LabError(`${jobsFile} has no task ${index}.`);
  return unpackJob(job);
}
