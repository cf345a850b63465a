/** The logit lens: what the model would predict if it stopped after each layer. */
import * as tf from "@tensorflow/tfjs-core";
import { check } from "../base/errors";
import type { Row } from "../base/rows";
import { vectorsAt } from "../models/inspector";
import type { Model } from "../models/model";
import {
  analysisOptions,
  inBatches,
  locatedPrompts,
  questionsOf,
  targetsOf,
  type AnalysisSchema,
  type LocatedPrompt,
  type PromptOptions,
  type Work,
} from "./prompts";
import { Averages, scoreOf } from "./scores";

export const lensSchema: AnalysisSchema = analysisOptions({});

/** The residual stream where each target is predicted: [layer][prompt][target]. */
export function residualsAt(model: Model, batch: LocatedPrompt[]): Float32Array[][][] {
  const keep = model.inspector.inEveryLayer("hook_resid_post");
  const cache = model.inspector.pass(
    batch.map(({ ids }) => ids),
    { keep, wanted: batch.map(() => [0]) },
  );
  const places = batch.map((prompt) => targetsOf(prompt).map(({ at }) => at));
  return keep.map((name) => vectorsAt(cache[name], places));
}

/** The logits that the final norm and the head make of each vector, in the same nesting. */
export function throughHead(model: Model, vectors: Float32Array[][]): Float32Array[][] {
  const flat = vectors.flat();
  const last = model.inspector.inEveryLayer("hook_resid_post").at(-1)!;
  const stream = tf.tensor(flat.map((vector) => [[...vector]]));
  const firsts = flat.map(() => [0]);
  const each = model.inspector
    .logitsAt(firsts, { hooks: { [last]: () => stream }, wanted: firsts })
    .values();
  return vectors.map((own) => own.map(() => each.next().value![0]));
}

export async function logitLensRows(
  model: Model,
  options: PromptOptions = {},
  work: Work = {},
): Promise<Row[]> {
  const prompts = locatedPrompts(questionsOf(model.args, check(lensSchema, options, "option")));
  const averages = new Averages();
  await inBatches(model, prompts, work, (batch) => {
    residualsAt(model, batch).forEach((residuals, layer) => {
      const logits = throughHead(model, residuals);
      batch.forEach((prompt, row) =>
        targetsOf(prompt).forEach(({ position, token }, i) =>
          averages.add({ layer, position: position + 1 }, scoreOf(logits[row][i], token)),
        ),
      );
    });
  });
  return averages.rows();
}
