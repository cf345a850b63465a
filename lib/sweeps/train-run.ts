/** One run from start to end: the loop, with its evaluations, under the folder's lock. */
import { precisionRow } from "../analysis/attention";
import { similarityRow } from "../analysis/similarity";
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import { device } from "../engine/backend";
import { evaluateRows, evaluationLoss } from "../evaluation/evaluate";
import { withLock, type LockOptions } from "../files/lock";
import { fetchFor, sourceOf } from "../huggingface/hub";
import type { Model } from "../models/model";
import { storedFolder } from "../runs/identity";
import { mlflowServerFor, withMlflow } from "../runs/mlflow/logging";
import { Run } from "../runs/run";
import { checkFits } from "../training/costs";
import { itemsOf } from "../training/items";
import { trainToEnd, type LoopHooks } from "../training/loop";

export interface TrainOptions extends Omit<LoopHooks, "evaluate">, LockOptions {
  /** The run folder. By default it is in the run store, under a key made from the settings. */
  out?: string;
}

const CONDITION_COLUMNS = ["mode", "temperature", "samples", "dropped", "prompts"];

async function trainingMetrics(
  model: Model,
  signal?: AbortSignal,
): Promise<Record<string, number>> {
  const eval_loss = await evaluationLoss(model, signal);
  if (Number.isNaN(eval_loss)) return { eval_loss };
  const [row] = await evaluateRows(model, { bounds: false }, { signal });
  const analyses = model.args.log_analyses;
  return {
    eval_loss,
    ...Object.fromEntries(
      Object.entries(row).filter(([name]) => !CONDITION_COLUMNS.includes(name)),
    ),
    ...(analyses.includes("subspace_similarity") && similarityRow(model)),
    ...(analyses.includes("attention_precision") && (await precisionRow(model, signal))),
  };
}

/** Returns at once if the run is finished, and resumes it if it is not. */
export async function trainRun(args: Args, options: TrainOptions = {}): Promise<Run> {
  const run = new Run(options.out ?? storedFolder(args), args);
  run.checkOwnership();
  const mlflow = mlflowServerFor(args);
  if (run.isFinished() && !mlflow) return run;
  if (!run.isFinished()) {
    // What can be refused is refused before a folder is made.
    if (args.task === "words" && args.log_analyses.length > 0)
      throw new LabError('log_analyses needs task "tokens".');
    await fetchFor(args, { signal: options.signal });
    itemsOf({ args, source: sourceOf(args) }, "train").get(0);
    checkFits(args, device());
  }

  return withLock(run.folder, options, async () => {
    // Another process may have claimed or finished it while we waited.
    run.checkOwnership();
    await withMlflow(mlflow, run, options, async (hooks) => {
      if (!run.isFinished())
        await trainToEnd(run, {
          ...hooks,
          evaluate: (model) => trainingMetrics(model, options.signal),
        });
    });
    return run;
  });
}
