/** Long work as a user meets it: with a progress display, and an interrupt that really stops it. */
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import type { Args } from "../config/args";
import type { EvaluationHooks } from "../evaluation/evaluate";
import type { Run } from "../runs/run";
import type { Job } from "../sweeps/card";
import {
  evaluateTarget,
  type EvaluationTarget,
  type TargetOptions,
} from "../sweeps/evaluate-target";
import { sweepJobs, type SweepOptions, type SweepOutcome } from "../sweeps/sweep";
import { trainRun, type TrainOptions } from "../sweeps/train-run";
import type { Metrics } from "../training/loop";
import { livePlot } from "./figures/plot";
import { inNotebook } from "./notebook";
import { progressBar } from "./progress";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;

export class Interrupted extends LabError {}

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
  const stop = (): void => controller.abort(new Interrupted("Interrupted. Run it again to go on."));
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

function lossRows(metrics: Metrics[]): Row[] {
  const of = (split: string): Row[] =>
    metrics.flatMap((line) =>
      `${split}_loss` in line ? { step: line.step, split, loss: line[`${split}_loss`] } : [],
    );
  return [...of("train"), ...of("eval")];
}

export function watchTraining(args: Args, options: TrainOptions): Promise<Run> {
  return watched("Training", options.signal, async (signal, report) => {
    const curve = inNotebook()
      ? livePlot({ x: "step", y: "loss", color: "split", title: "Loss during training" })
      : undefined;
    let drawn = 0;
    const run = await trainRun(args, {
      ...options,
      signal,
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

export type EvaluationRequest = TargetOptions & Pick<EvaluationHooks, "signal" | "onPrediction">;

export function watchEvaluation(
  target: EvaluationTarget,
  request: EvaluationRequest,
): Promise<Row[]> {
  const { signal: outer, onPrediction, ...options } = request;
  return watched("Evaluating", outer, (signal, onProgress) =>
    evaluateTarget(target, options, { signal, onProgress, onPrediction }),
  );
}

export function watchSweep(
  name: string,
  jobs: Job[],
  options: SweepOptions,
): Promise<SweepOutcome> {
  return watched(name, options.signal, (signal, report) =>
    sweepJobs(jobs, {
      ...options,
      signal,
      onProgress: (fraction, finished, total) => report(fraction, `${finished}/${total} runs`),
    }),
  );
}
