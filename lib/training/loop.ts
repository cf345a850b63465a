import { range } from "../base/collections";
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import { totalSteps } from "../config/stages";
import type { Labelled } from "../models/batches";
import type { Model } from "../models/model";
import { itemsOf, type Items } from "./items";
import { learningRate } from "./optimizers";
import { Trainer } from "./trainer";

export type Metrics = { step: number } & Record<string, number | null>;

export interface Progress {
  /** Steps taken. Prompts are a function of their index, so this is also the position in the data. */
  step: number;
  /** The losses of the steps since `train_loss` was last logged. */
  unlogged: { sum: number; count: number };
  metrics: Metrics[];
}

/** Where the loop keeps what it has done. */
export interface RunStorage {
  args: Args;
  checkpoints: {
    steps(): number[];
    save(trainer: Trainer, progress: Progress): void;
    restore(trainer: Trainer): Progress | undefined;
  };
  begin(metrics: Metrics[]): void;
  log(metrics: Metrics): void;
  finish(trainer: Trainer, metrics: Metrics[]): void;
}

/** Other ranks that take each step with this one, which is rank 0. */
export interface RankGroup {
  size: number;
  createTrainer(): Trainer;
  /** Called once the trainer has its weights, before its first step. */
  start(stepsTaken: number): void;
}

export interface LoopHooks {
  signal?: AbortSignal;
  ranks?: RankGroup;
  /** Restores the steps that another run has taken already, if this one has taken none. */
  headStart?(trainer: Trainer): Progress;
  evaluate(model: Model): Promise<Record<string, number | null>>;
  /** Called after each step, with all metrics so far. */
  onStep?(step: number, total: number, metrics: Metrics[]): void;
  onMetrics?(metrics: Metrics): void;
}

/** One rank's prompts of step `step`, counted from 1. An epoch's last batch may be short. */
export function batchAt(dataset: Items, step: number, rank = 0, ranks = 1): Labelled[] {
  const size = dataset.args.batch_size;
  const start = ((step - 1) % Math.ceil(dataset.length / size)) * size;
  return range(Math.min(size, dataset.length - start))
    .filter((i) => i % ranks === rank)
    .map((i) => dataset.get(start + i));
}

/** Trains from the newest checkpoint to the end. The caller holds the run's lock. */
export async function trainToEnd(run: RunStorage, hooks: LoopHooks): Promise<void> {
  const trainer = hooks.ranks?.createTrainer() ?? new Trainer(run.args);
  try {
    const restored = run.checkpoints.restore(trainer) ?? hooks.headStart?.(trainer);
    if (!restored) trainer.model.initialize();
    const progress = restored ?? { step: 0, unlogged: { sum: 0, count: 0 }, metrics: [] };
    run.begin(progress.metrics);
    hooks.ranks?.start(progress.step);
    try {
      await takeSteps(run, trainer, progress, hooks);
    } catch (error) {
      if (error === hooks.signal?.reason && progress.step > 0)
        run.checkpoints.save(trainer, progress);
      throw error;
    }
    run.finish(trainer, progress.metrics);
  } finally {
    trainer.model.dispose();
  }
}

async function takeSteps(
  run: RunStorage,
  trainer: Trainer,
  progress: Progress,
  hooks: LoopHooks,
): Promise<void> {
  const { args } = run;
  const dataset = itemsOf(trainer.model, "train");
  const total = totalSteps(args);
  const isDue = (interval: number): boolean =>
    progress.step > 0 && (progress.step % interval === 0 || progress.step === total);

  // Logging comes first, for a run that was interrupted between a step and its evaluation.
  for (;;) {
    const { step, unlogged, metrics } = progress;
    // The last step is logged whatever the intervals, which a longer run that goes on from here would not do.
    const kept = step === total ? { step, unlogged, metrics: [...metrics] } : progress;
    const evaluates = step === 0 ? args.eval_on_start : isDue(args.eval_every_n_steps);
    if ((evaluates || isDue(args.log_every_n_steps)) && metrics.at(-1)?.step !== step) {
      const evaluation = evaluates ? await hooks.evaluate(trainer.model) : {};
      if (Number.isNaN(evaluation.eval_loss)) throw diverged(run, step);
      const trained = step > 0 && {
        train_loss: unlogged.sum / unlogged.count,
        lr: learningRate(args, step, total),
      };
      const line = { step, ...trained, ...evaluation };
      run.log(line);
      metrics.push(line);
      progress.unlogged = { sum: 0, count: 0 };
      hooks.onMetrics?.(line);
    }
    if (isDue(args.checkpoint_every_n_steps)) run.checkpoints.save(trainer, kept);
    hooks.onStep?.(step, total, metrics);
    if (step === total) return;

    const { loss, gradNorm } = await trainer.step(
      batchAt(dataset, step + 1, 0, hooks.ranks?.size),
      step + 1,
      hooks.signal,
    );
    if (!Number.isFinite(loss + gradNorm)) throw diverged(run, step + 1);
    progress.step++;
    progress.unlogged.sum += loss;
    progress.unlogged.count++;
  }
}

function diverged(run: RunStorage, step: number): LabError {
  const newest = run.checkpoints.steps().pop();
  const kept = newest === undefined ? "" : ` The checkpoint of step ${newest} is kept.`;
  return new LabError(
    `The loss or its gradient is NaN or infinite at step ${step}, so the run stopped.${kept} Try a lower lr, or max_grad_norm.`,
  );
}
