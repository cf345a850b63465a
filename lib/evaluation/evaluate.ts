/** Free-running evaluation: the model writes each reply itself, with no teacher forcing. */
import { chunkedIndices, range } from "../base/collections";
import type { EvaluationRow, Row } from "../base/rows";
import { labelCount } from "../models/batches";
import type { ActivationHooks } from "../models/hooks";
import { Model } from "../models/model";
import type { PretrainedSource } from "../models/weights";
import { itemsOf } from "../training/items";
import { boundsOf } from "./bounds";
import type { EvaluationSet } from "./evaluation-set";
import { localInference, type Attempt, type Inference } from "./inference";
import { planEvaluation, type Context, type Decoding, type EvaluationOptions } from "./plan";
import type { Value } from "./reading";
import { Means, Tally } from "./tally";
import { tokenSet } from "./token-set";
import { wordSet } from "./word-set";

/** A language model is slow, so its progress is reported after fewer prompts. */
const PRETRAINED_CHUNK = 64;

/** What a model made of one prompt under one condition. */
export interface Prediction {
  condition: Row;
  index: number;
  true_chain: Value[];
  /** The task's ids, or for words the text. */
  replies: (number[] | string)[];
  /** Null if no reply was well formed. */
  answer: Value | null;
  correct: boolean;
}

export interface EvaluationHooks {
  signal?: AbortSignal;
  /** Applied in every pass of the model. */
  hooks?: ActivationHooks;
  onPrediction?(prediction: Prediction): void;
  onProgress?(fraction: number): void;
}

export function evaluationSetOf(context: Context, source?: PretrainedSource): EvaluationSet {
  return (context.args.task === "words" ? wordSet : tokenSet)(context, source);
}

/** A row of metrics for each condition that the options ask for. */
export async function evaluateRows(
  target: Model | Inference,
  options: EvaluationOptions = {},
  hooks: EvaluationHooks = {},
): Promise<EvaluationRow[]> {
  if (target instanceof Model) target.checkWorld();
  const inference = target instanceof Model ? localInference(target, hooks.hooks) : target;
  const { contexts, decodings, bounds } = planEvaluation(target.args, options);
  const rows: EvaluationRow[] = [];
  for (const [done, context] of contexts.entries()) {
    const set = evaluationSetOf(context, target.source);
    const onProgress = (fraction: number): void =>
      hooks.onProgress?.((done + fraction) / contexts.length);
    const conditions = decodings.map((decoding) => ({ ...decoding, ...context.labels }));
    const scores = await score(inference, set, conditions, { ...hooks, onProgress });
    const limits = bounds ? await boundsOf(context, hooks.signal) : {};
    rows.push(...scores.map((row) => ({ ...row, ...limits }) as EvaluationRow));
  }
  return rows;
}

async function score(
  inference: Inference,
  set: EvaluationSet,
  conditions: (Decoding & Row)[],
  hooks: EvaluationHooks,
): Promise<Row[]> {
  const { length } = set.structures;
  const tallies = conditions.map(() => new Tally(set.args));

  for (const indices of chunkedIndices(length, inference.source && PRETRAINED_CHUNK)) {
    const asked = indices.map((index) => ({
      problem: set.problem(index),
      attempts: conditions.flatMap((condition) => attemptsOf(set, index, condition)),
    }));
    const replies = await inference.respond(asked, set.stopToken, hooks.signal);
    asked.forEach(({ problem: { index, chain } }, i) => {
      conditions.forEach((condition, c) => {
        const readings = replies[i].splice(0, condition.samples).map(set.read);
        const answer = tallies[c].add(chain, readings);
        hooks.onPrediction?.({
          condition,
          index,
          true_chain: chain,
          replies: readings.map(({ shown }) => shown),
          answer,
          correct: answer === chain[chain.length - 1],
        });
      });
    });
    hooks.onProgress?.((indices[indices.length - 1] + 1) / length);
  }
  return conditions.map((condition, c) => ({
    ...condition,
    prompts: length,
    ...tallies[c].metrics(),
  }));
}

/** Sample i is the same whatever the number of samples, so a larger vote extends a smaller one. */
function attemptsOf(
  { openings, structures }: EvaluationSet,
  index: number,
  { mode, temperature, samples }: Decoding,
): Attempt[] {
  return range(samples).map((sample) => ({
    opening: openings[mode],
    sampling:
      temperature > 0
        ? { temperature, random: structures.stream("sampling", index, sample) }
        : undefined,
  }));
}

/** The training objective on the evaluation prompts: the mean over all their labelled tokens. */
export async function evaluationLoss(model: Model, signal?: AbortSignal): Promise<number> {
  const dataset = itemsOf(model, "eval");
  const means = new Means();
  for (const indices of chunkedIndices(dataset.length)) {
    const items = indices.map((index) => dataset.get(index));
    means.add("loss", await model.meanLoss(items, signal), labelCount(items));
  }
  return means.values().loss;
}
