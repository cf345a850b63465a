/** Evaluates whatever a user may hand over, here or on a server. */
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { evaluateRows, type EvaluationHooks } from "../evaluation/evaluate";
import { planEvaluation, type EvaluationOptions } from "../evaluation/plan";
import { evaluateOnServer } from "../evaluation/server/evaluate";
import type { ServerOptions } from "../evaluation/server/options";
import { fetchFor, sourceOf } from "../huggingface/hub";
import { ModelFolder } from "../huggingface/model-folder";
import { checkStillComputed } from "../huggingface/world-check";
import { Model } from "../models/model";
import { Run } from "../runs/run";
import { loadPretrained } from "../training/load-pretrained";
import { measureOnce } from "./measure";

/** Settings stand for their `pretrained_model`, untuned. */
export type EvaluationTarget = Run | Model | Args | Settings;

export interface TargetOptions extends EvaluationOptions {
  /** The step of a run's checkpoint. By default its final model. */
  checkpoint?: number;
  /** An inference server that has the model, and writes the replies. */
  server?: ServerOptions;
}

export async function evaluateTarget(
  target: EvaluationTarget,
  { checkpoint, server, ...options }: TargetOptions,
  hooks: EvaluationHooks,
): Promise<Row[]> {
  const using = async (model: Model): Promise<Row[]> =>
    evaluateRows(model, options, hooks).finally(() => model.dispose());

  if (server !== undefined && hooks.hooks)
    throw new LabError("hooks need the model at hand; a server cannot run them.");
  if (target instanceof Run) {
    const { args } = target;
    const isFinal = checkpoint === undefined && target.isFinished();
    checkStillComputed(new ModelFolder(target.modelFolder(checkpoint)), args);
    planEvaluation(args, options);
    const isPlain = server === undefined && !hooks.onPrediction && !hooks.hooks;
    if (isFinal && isPlain && target.isWritable())
      return (await measureOnce(target, [options], hooks))[0];
    const step = checkpoint ?? target.checkpoints.steps().pop();
    const source = target.source(checkpoint);
    const rows =
      server !== undefined
        ? await evaluateOnServer({ args, source }, server, options, hooks, step)
        : await using(target.model(checkpoint));
    return rows.map((row) => ({ step: step ?? null, ...row }));
  }
  if (checkpoint !== undefined)
    throw new LabError("checkpoint is given, but only a run has checkpoints.");
  if (target instanceof Model) {
    if (server === undefined) return evaluateRows(target, options, hooks);
    target.checkWorld();
    return evaluateOnServer(target, server, options, hooks);
  }
  if (target === undefined)
    throw new LabError("There is nothing to evaluate: the run is undefined.");

  const args = new Args(target);
  // Bad options are refused before anything is downloaded.
  planEvaluation(args, options);
  if (server === undefined) return using(await loadPretrained(args, hooks));
  await fetchFor(args, { weights: false, signal: hooks.signal });
  return evaluateOnServer({ args, source: sourceOf(args) }, server, options, hooks);
}
