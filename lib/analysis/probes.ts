/** Linear probes: whether the residual stream says which nodes are a chain token's parents. */
import * as tf from "@tensorflow/tfjs-core";
import { check } from "../base/errors";
import type { Row } from "../base/rows";
import { whole } from "../config/fields";
import * as raw from "../engine/raw-ops";
import type { Model } from "../models/model";
import { residualsAt } from "./logit-lens";
import {
  analysisOptions,
  inBatches,
  locatedPrompts,
  questionsOf,
  targetsOf,
  type AnalysisSchema,
  type PromptOptions,
  type Target,
  type Work,
} from "./prompts";
import { Averages, precisionOf } from "./scores";

export const probeSchema: AnalysisSchema = analysisOptions({ count: whole(20, 1e6).default(1000) });
/** The penalty on standardized features, for each training prompt. */
const RIDGE = 0.01;

interface Sample {
  target: Target;
  vector: Float32Array;
}

/** Ridge regression from the first half of the samples, scored on the second. */
function heldOutScores(samples: Sample[]): { target: Target; scores: number[] }[] {
  const half = Math.floor(samples.length / 2);
  const scores = tf.tidy(() => {
    const x = tf.tensor2d(samples.map(({ vector }) => [...vector]));
    const y = tf.tensor2d(
      samples
        .slice(0, half)
        .map(({ target }) =>
          target.candidates.map(({ node }) => Number(target.parents.includes(node))),
        ),
    );
    const { mean: center, variance } = tf.moments(tf.slice(x, 0, half), 0);
    const [train, test] = tf.split(tf.div(tf.sub(x, center), tf.sqrt(tf.add(variance, 1e-12))), [
      half,
      -1,
    ]);
    const gram = tf.add(raw.matMul(train, train, "T."), tf.mul(tf.eye(x.shape[1]), RIDGE * half));
    const weights = raw.solve(gram, raw.matMul(train, y, "T."));
    return tf.add(raw.matMul(test, weights), tf.mean(y, 0)).arraySync() as number[][];
  });
  return samples.slice(half).map(({ target }, i) => ({ target, scores: scores[i] }));
}

export async function parentProbeRows(
  model: Model,
  options: PromptOptions = {},
  work: Work = {},
): Promise<Row[]> {
  const prompts = locatedPrompts(questionsOf(model.args, check(probeSchema, options, "option")));
  const samples: (Sample & { layer: number; index: number })[] = [];
  await inBatches(model, prompts, work, (batch) =>
    residualsAt(model, batch).forEach((residuals, layer) =>
      batch.forEach((prompt, row) =>
        targetsOf(prompt).forEach((target, i) =>
          samples.push({ layer, index: prompt.index, target, vector: residuals[row][i].slice() }),
        ),
      ),
    ),
  );
  const averages = new Averages();
  const probes = Map.groupBy(
    samples.toSorted((a, b) => a.index - b.index),
    ({ layer, target }) => String([layer, target.position, target.candidates.length]),
  );
  for (const own of probes.values()) {
    if (own.length < 2) continue;
    for (const { target, scores } of heldOutScores(own))
      averages.add(
        { layer: own[0].layer, position: target.position + 1 },
        precisionOf(target, scores),
      );
  }
  return averages.rows();
}
