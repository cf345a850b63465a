/** One run from start to end: the loop, with its evaluations, under the folder's lock. */
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import { totalSteps } from "../config/stages";
import { device, type Device } from "../engine/backend";
import { planEvaluation } from "../evaluation/plan";
import { withLock, type LockOptions } from "../files/lock";
import { originOf } from "../files/origin";
import { fetchFor, sourceOf } from "../huggingface/hub";
import { checkSameWorld } from "../huggingface/world-check";
import { headStarts } from "../runs/head-start";
import { mlflowServerFor, withMlflow } from "../runs/mlflow/logging";
import { Run, storedProbe, storeProbe } from "../runs/run";
import { checkFits } from "../training/costs";
import { itemsOf } from "../training/items";
import { trainToEnd, type LoopHooks } from "../training/loop";
import { changesIn, folderOf } from "./lookup";
import { runProbe } from "./run-probe";
import { trainingMetrics } from "./training-metrics";

export interface TrainOptions extends Omit<LoopHooks, "evaluate" | "headStart">, LockOptions {
  /** The run folder. By default it is in the run store, under a key made from the settings. */
  out?: string;
  /** Called before any work or download, with the steps that are left. It may throw. */
  onPlan?(run: Run, steps: number): void;
}

async function checkOwnership(run: Run): Promise<void> {
  run.checkOwnership();
  const changed = await changesIn(run.folder, { args: run.args, kind: "training" });
  if (changed.length === 0) return;
  throw new LabError(
    `${run.folder} holds this run from before an edit that changed the ${[...new Set(changed)].join(" and the ")}. Choose another folder, or undo the edit.`,
  );
}

async function headStartOf(run: Run): Promise<{ run: Run; step: number } | undefined> {
  if (run.checkpoints.steps().length > 0) return undefined;
  for (const start of headStarts(run))
    if (
      (await changesIn(start.run.folder, { args: start.run.args, kind: "training" })).length === 0
    )
      return start;
}

/** Refuses what cannot be trained, with no more of a download than a model's shape and tokenizer. */
export async function checkTrainable(
  args: Args,
  where: Pick<Device, "type" | "lanes">,
  signal?: AbortSignal,
): Promise<void> {
  if (args.task === "words" && args.log_analyses.length > 0)
    throw new LabError('log_analyses needs task "tokens".');
  for (const part of args.log_unseen) planEvaluation(args, { [part]: "unseen" });
  if (args.init_from !== null) checkSameWorld(originOf(args.init_from));
  await fetchFor(args, { signal, weights: false });
  checkFits(args, "training", where);
}

/** Returns at once if the run is finished, and resumes it if it is not. */
export async function trainRun(settings: Args, options: TrainOptions = {}): Promise<Run> {
  const args = settings.pinned();
  const run = new Run(options.out ?? (await folderOf({ args, kind: "training" })), args);
  await checkOwnership(run);
  const mlflow = mlflowServerFor(args);
  if (run.isFinished() && !mlflow) return run;
  const start = await headStartOf(run);
  if (!run.isFinished()) {
    // What can be refused is refused before a folder is made.
    await checkTrainable(args, device(), options.signal);
    itemsOf({ args, source: sourceOf(args) }, "train").get(0);
    options.onPlan?.(run, totalSteps(args) - (start?.step ?? run.checkpoints.steps().at(-1) ?? 0));
    await fetchFor(args, { signal: options.signal });
  }

  return withLock(run.folder, options, async () => {
    // Another process may have claimed or finished it while we waited.
    await checkOwnership(run);
    await withMlflow(mlflow, run, options, async (hooks) => {
      if (run.isFinished()) return;
      if (!storedProbe(run.folder)) storeProbe(run.folder, await runProbe(args));
      await trainToEnd(run, {
        ...hooks,
        headStart: start && ((trainer) => start.run.checkpoints.restore(trainer, start.step)!),
        evaluate: (model) => trainingMetrics(model, options.signal),
      });
    });
    return run;
  });
}
