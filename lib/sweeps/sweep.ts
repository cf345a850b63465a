/** Gets every run of a card: from the recorded results, from the run store, or by running it. */
import { LabError } from "../base/errors";
import type { SweepRow } from "../base/rows";
import { totalSteps } from "../config/stages";
import { device } from "../engine/backend";
import { fetchFor } from "../huggingface/hub";
import { checkFits } from "../training/costs";
import { describe, type Job } from "./card";
import { jobFlops, jobSeconds, totalSeconds } from "./job-costs";
import { lookUpAll, type Finding } from "./lookup";
import { runJobs, workerSlots, type PoolOptions } from "./pool";
import { readResult, resultPathIn, tidyRows } from "./results";
import { checkTrainable } from "./train-run";
import type { JobOutcome } from "./worker";

export interface SweepOptions extends Pick<PoolOptions, "workers" | "signal"> {
  /** Ignores the recorded results. What the run store holds is still used. */
  retrain?: boolean;
  /** Called with what is known of each run, and then with the time that the rest will take. It may throw. */
  onFindings?(findings: Finding[]): void;
  onPlan?(runs: number, seconds: number): void;
  onProgress?(fraction: number, finished: number, total: number): void;
  onFailure?(failure: string): void;
}

export interface SweepOutcome {
  /** A failed run has one row, with its `error`. */
  rows: SweepRow[];
  failures: string[];
  /** Each job's place in the store. */
  folders: string[];
}

/** Refuses the whole sweep if one of its runs cannot be done here. */
async function checkJobs(jobs: Job[], signal?: AbortSignal): Promise<void> {
  const where = { type: device().type, lanes: 1 };
  for (const { args, kind, labels } of jobs.filter(({ kind }) => kind !== "coverage")) {
    try {
      if (kind === "training") await checkTrainable(args, where, signal);
      else
        await fetchFor(args, { signal, weights: false }).then(() =>
          checkFits(args, "reading", where),
        );
    } catch (error) {
      signal?.throwIfAborted();
      throw error instanceof LabError
        ? new LabError(`At ${describe(labels)}: ${error.message}`)
        : error;
    }
  }
}

export async function sweepJobs(
  jobs: Job[],
  { retrain, onFindings, onPlan, onProgress, onFailure, ...pool }: SweepOptions = {},
): Promise<SweepOutcome> {
  const findings = await lookUpAll(jobs, retrain, pool.signal);
  onFindings?.(findings);
  const found = new Map(jobs.map((job, i) => [job, findings[i]]));
  const pending = jobs.filter((job) => !found.get(job)!.rows);
  await checkJobs(pending, pool.signal);
  if (pending.length > 0)
    onPlan?.(
      pending.length,
      totalSeconds(pending.map(jobSeconds), workerSlots(pending, pool.workers).length),
    );
  for (const { args } of pending) await fetchFor(args, { signal: pool.signal });
  const cost = new Map(pending.map((job) => [job, jobFlops(job)]));
  // Longest first, so that no core is left with a long run at the end.
  pending.sort((a, b) => cost.get(b)! - cost.get(a)!);
  const whole = [...cost.values()].reduce((a, b) => a + b, 0);
  // Steps taken earlier count from the first report on, or a resumed sweep would be thought fast.
  const fractions = new Map<Job, number>();
  for (const job of pending) {
    const taken = (found.get(job)!.step ?? 0) / totalSteps(job.args);
    // A trained run has all of its evaluating still to do.
    if (taken < 1) fractions.set(job, taken);
  }
  const failures: string[] = [];
  let finished = 0;

  const report = (job: Job, fraction: number): void => {
    fractions.set(job, fraction);
    const done = [...fractions].reduce((sum, [each, share]) => sum + share * cost.get(each)!, 0);
    onProgress?.(done / whole, finished, pending.length);
  };
  const onDone = (job: Job, outcome: JobOutcome): void => {
    finished++;
    if ("error" in outcome) {
      found.get(job)!.rows = [{ ...job.labels, ...outcome } as unknown as SweepRow];
      failures.push(`${describe(job.labels)}: ${outcome.error}`);
      onFailure?.(failures[failures.length - 1]);
    } else {
      Object.assign(found.get(job)!, outcome, {
        rows: tidyRows(job, readResult(resultPathIn(outcome.folder))),
      });
    }
    report(job, 1);
  };
  await runJobs(pending, { ...pool, onProgress: report, onDone });
  return {
    rows: findings.flatMap(({ rows }) => rows!),
    failures,
    folders: findings.map(({ folder }) => folder),
  };
}
