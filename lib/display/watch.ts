/** Long work as a user meets it: with a progress display, and an interrupt that really stops it. */
import { runInNewContext } from "node:vm";
import { INTERRUPTED, LabError } from "../base/errors";
import type { Row } from "../base/rows";
import type { Args } from "../config/args";
import { totalSteps } from "../config/stages";
import { device } from "../engine/backend";
import { THREADS } from "../engine/environment";
import { whyUnused } from "../engine/gpu-diagnosis";
import { askDriver } from "../engine/gpus";
import type { EvaluationHooks } from "../evaluation/evaluate";
import type { Run } from "../runs/run";
import type { Job } from "../sweeps/card";
import {
  evaluateTarget,
  type EvaluationTarget,
  type TargetOptions,
} from "../sweeps/evaluate-target";
import { jobSeconds } from "../sweeps/job-costs";
import type { Finding } from "../sweeps/lookup";
import { sweepJobs, type SweepOptions, type SweepOutcome } from "../sweeps/sweep";
import { trainRun, type TrainOptions } from "../sweeps/train-run";
import type { Metrics } from "../training/loop";
import { livePlot } from "./figures/plot";
import { inNotebook, remark } from "./notebook";
import { duration, progressBar } from "./progress";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;

export class Interrupted extends LabError {}

// A program that is interrupted has done nothing wrong, so it ends without a trace.
process.on("uncaughtExceptionMonitor", (error) => {
  if (!(error instanceof Interrupted) || process.listenerCount("uncaughtException") > 0) return;
  console.error(error.message);
  process.exit(130);
});

type Report = (fraction: number, detail?: string) => void;

/** A kernel's own interrupt only abandons the cell, so the work has to listen for it too. */
export async function watched<T>(
  label: string,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal, report: Report) => Promise<T>,
): Promise<T> {
  // Until its first await a cell runs with tslab's own SIGINT handling, which sets ours aside.
  await Promise.resolve();
  const controller = new AbortController();
  const stop = (): void => controller.abort(new Interrupted(INTERRUPTED));
  let bar: ReturnType<typeof progressBar> | undefined;
  for (const name of STOP_SIGNALS) process.on(name, stop);
  try {
    const signal = AbortSignal.any(outer ? [controller.signal, outer] : [controller.signal]);
    return await work(signal, (fraction, detail) =>
      (bar ??= progressBar(label)).update(fraction, detail),
    );
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, stop);
    bar?.finish();
  }
}

/** The same for work that never awaits, which only Node itself can interrupt. */
export function watchedNow<T>(label: string, work: (report: Report) => T): T {
  const bar = progressBar(label);
  try {
    return runInNewContext(
      "work()",
      { work: () => work(bar.update) },
      { breakOnSigint: true, displayErrors: false },
    );
  } catch (error) {
    throw Object(error).code === "ERR_SCRIPT_EXECUTION_INTERRUPTED"
      ? new Interrupted("Interrupted.")
      : error;
  } finally {
    bar.finish();
  }
}

const WEEK_SECONDS = 7 * 86_400;

export interface Patience {
  /** Goes ahead with work that would take over a week on this machine. */
  allowLong?: boolean;
}

/** Says what the work will take, and on what. */
function announce(what: string, seconds: number, { allowLong }: Patience): void {
  const estimate = `${what}: about ${duration(seconds)} on this machine's ${device().type}.`;
  if (seconds > WEEK_SECONDS && !allowLong) {
    throw new LabError(
      `${estimate} Nothing was started. Settings that you leave out are the papers', whose models need GPUs. Choose a smaller model or scale, or go ahead with allowLong: true (--allow-long).`,
    );
  }
  remark(estimate);
  const cause = device().type === "CPU" && whyUnused(askDriver());
  if (cause) remark(`This machine's GPU is not in use. ${cause}`);
}

export function planTraining(
  options: Patience & Pick<TrainOptions, "ranks">,
): TrainOptions["onPlan"] {
  return ({ args }, steps) => {
    const whole = jobSeconds({ args, kind: "training", evaluations: {} });
    const helpers = (device().type === "GPU" ? 1 : THREADS) * (options.ranks?.size ?? 1);
    announce(
      `${steps.toLocaleString("en")} steps to train`,
      (whole * steps) / totalSteps(args) / helpers,
      options,
    );
  };
}

function lossRows(metrics: Metrics[]): Row[] {
  const of = (split: string): Row[] =>
    metrics.flatMap((line) =>
      `${split}_loss` in line ? { step: line.step, split, loss: line[`${split}_loss`] } : [],
    );
  return [...of("train"), ...of("eval")];
}

export function watchTraining(args: Args, options: TrainOptions & Patience): Promise<Run> {
  return watched("Training", options.signal, async (signal, report) => {
    const curve = inNotebook()
      ? livePlot({ x: "step", y: "loss", color: "split", title: "Loss during training" })
      : undefined;
    let drawn = 0;
    const run = await trainRun(args, {
      ...options,
      signal,
      onPlan: planTraining(options),
      onWait: () => report(0, "waiting for another process that has this run"),
      onStep(step, total, metrics) {
        const loss = metrics[metrics.length - 1]?.train_loss;
        report(step / total, `step ${step}/${total}${loss ? `, loss ${loss.toFixed(3)}` : ""}`);
        if (metrics.length > drawn) curve?.update(lossRows(metrics));
        drawn = metrics.length;
        options.onStep?.(step, total, metrics);
      },
    });
    curve?.finish(lossRows(run.metrics()));
    return run;
  });
}

export type EvaluationRequest = TargetOptions &
  Pick<EvaluationHooks, "signal" | "hooks" | "onPrediction">;

export function watchEvaluation(
  target: EvaluationTarget,
  request: EvaluationRequest,
): Promise<Row[]> {
  const { signal: outer, hooks, onPrediction, ...options } = request;
  return watched("Evaluating", outer, (signal, onProgress) =>
    evaluateTarget(target, options, { signal, hooks, onProgress, onPrediction }),
  );
}

function remarkOnSources(name: string, findings: Finding[]): void {
  const recorded = findings.filter(({ status }) => status === "recorded").length;
  const outdated = findings.filter(({ isRecordOutdated }) => isRecordOutdated).length;
  if (recorded > 0)
    remark(`${name}: ${recorded} of ${findings.length} runs are recorded results from data/.`);
  if (outdated > 0)
    remark(
      `${name}: ${outdated} recorded runs are not shown, because an edit has changed what they compute.`,
    );
}

export function watchSweep(
  name: string,
  jobs: Job[],
  options: SweepOptions & Patience,
): Promise<SweepOutcome> {
  return watched(name, options.signal, (signal, report) =>
    sweepJobs(jobs, {
      ...options,
      signal,
      onFindings: (findings) => remarkOnSources(name, findings),
      onPlan: (runs, seconds) =>
        announce(`${name}, ${runs} run${runs > 1 ? "s" : ""} to do`, seconds, options),
      onProgress: (fraction, finished, total) => report(fraction, `${finished}/${total} runs`),
      onFailure: (failure) =>
        console.error(`A run failed and is missing from the results. ${failure}`),
    }),
  );
}
