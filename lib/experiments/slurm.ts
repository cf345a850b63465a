/** A sweep as a Slurm job array over the shared run store. */
import { spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import { LabError } from "../config/errors";
import { toJson, versioned, withoutVersion } from "../config/stored";
import { readMapping } from "../files/read-mapping";
import { writeWhole } from "../files/atomic";
import { hashOf } from "../training/identity";
import type { Job } from "./card";
import { packJob, unpackJob, type PackedJob } from "./job";
import { WORKER_ENVIRONMENT } from "./pool";

/** Names and paths reach it as arguments, so none is ever read as shell code. */
const SCRIPT = '#!/bin/sh\nexec "$@" "$SLURM_ARRAY_TASK_ID"\n';

/**
 * Submits a task for each job and returns the array's id. `command` is what does one task, given
 * the file of jobs and an index.
 */
export function submitArray(
  name: string,
  jobs: Job[],
  command: string[],
  sbatchOptions: string[],
): { id: string; logs: string } {
  const packed = jobs.map(packJob);
  const logs = join(packed[0].settings.output_base_dir!, "slurm", hashOf(packed));
  const [jobsFile, script] = [join(logs, "jobs.json"), join(logs, "task.sh")];
  writeWhole(jobsFile, toJson(versioned({ jobs: packed })));
  writeWhole(script, SCRIPT);

  const options = [
    `--job-name=${name}`,
    `--array=0-${jobs.length - 1}`,
    `--chdir=${dirname(script)}`,
    "--output=%A_%a.log",
    "--open-mode=append",
    "--requeue",
    "--parsable",
  ];
  const { status, stdout, stderr, error } = spawnSync(
    "sbatch",
    [...options, ...sbatchOptions, script, ...command, jobsFile],
    {
      env: { ...process.env, ...WORKER_ENVIRONMENT },
      encoding: "utf8",
    },
  );
  if (error)
    throw new LabError("sbatch could not be started; --slurm needs Slurm's commands on PATH.");
  if (status !== 0) throw new LabError(stderr.trim());
  return { id: stdout.trim().split(";")[0], logs };
}

export function arrayTask(jobsFile: string, index: number): Job {
  const { jobs } = withoutVersion(readMapping(jobsFile), jobsFile) as { jobs: PackedJob[] };
  return unpackJob(jobs[index]);
}
