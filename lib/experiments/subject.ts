/** Evaluates whatever a user may hand over, here or on a server. */
import type { Row } from "../analysis/statistics";
import { Args } from "../config/args";
import { LabError } from "../config/errors";
import type { Settings } from "../config/schema";
import { evaluateRows, type EvaluationHooks } from "../evaluation/evaluate";
import { planEvaluation, type EvaluationOptions } from "../evaluation/plan";
import { evaluateOnServer } from "../evaluation/remote";
import type { ServerOptions } from "../evaluation/server";
import { loadPretrained } from "../models/folder";
import { fetchFor, sourceOf } from "../models/hub";
import { Model } from "../models/model";
import { Run } from "../training/run";
import { measureOnce } from "./measure";

/** Settings stand for their `pretrained_model`, untuned. */
export type Subject = Run | Model | Args | Settings;

export interface SubjectOptions extends EvaluationOptions {
  /** The step of a run's checkpoint. By default its final model. */
  checkpoint?: number;
  /** An inference server that has the model, and writes the replies. */
  server?: ServerOptions;
}

export async function evaluateSubject(
  subject: Subject,
  { checkpoint, server, ...options }: SubjectOptions,
  hooks: EvaluationHooks,
): Promise<Row[]> {
  const using = async (model: Model): Promise<Row[]> =>
    evaluateRows(model, options, hooks).finally(() => model.dispose());

  if (subject instanceof Run) {
    const { args } = subject;
    const isFinal = checkpoint === undefined && subject.isFinished();
    if (isFinal && server === undefined && !hooks.onPrediction && subject.isWritable())
      return (await measureOnce(subject, [options], hooks))[0];
    const step = checkpoint ?? subject.checkpoints.steps().pop();
    const source = subject.source(checkpoint);
    const rows =
      server !== undefined
        ? await evaluateOnServer({ args, source }, server, options, hooks, step)
        : await using(subject.model(checkpoint));
    return rows.map((row) => ({ step: step ?? null, ...row }));
  }
  if (checkpoint !== undefined)
    throw new LabError("checkpoint is given, but only a run has checkpoints.");
  if (subject instanceof Model)
    return server !== undefined
      ? evaluateOnServer(subject, server, options, hooks)
      : evaluateRows(subject, options, hooks);

  const args = new Args(subject);
  // Bad options are refused before anything is downloaded.
  planEvaluation(args, options);
  if (server === undefined) return using(await loadPretrained(args, hooks));
  await fetchFor(args, { weights: false, signal: hooks.signal });
  return evaluateOnServer({ args, source: sourceOf(args) }, server, options, hooks);
}
