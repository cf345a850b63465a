/** Attention on evaluation prompts, with the query's true chain in place. */
import { mean } from "simple-statistics";
import { chunkedIndices, range } from "../base/collections";
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import type { Args } from "../config/args";
import { Questions } from "../evaluation/questions";
import { Means } from "../evaluation/tally";
import { nodeName, type Dag } from "../generators/dag";
import { attentionWeights, type HeadAttention } from "../models/attention-weights";
import type { Model } from "../models/model";
import { itemsOf } from "../training/items";
import { inBatches, locate, targetsOf, type LocatedPrompt } from "./prompts";
import { precisionOf } from "./scores";

function promptAt(args: Args): (index: number) => LocatedPrompt {
  const questions = new Questions({ args, dropped: 0, order: "random" });
  return (index) => locate(questions, questions.get(index));
}

export function meanOverHeads(heads: HeadAttention[], keys: number[]): number[] {
  return keys.map((key) => mean(heads.map(({ weights }) => weights[key] ?? 0)));
}

/** Every attention weight of one prompt: a row per layer, head, query position and key position. */
export function attentionRows(model: Model, index = 0): Row[] {
  const ids = itemsOf(model, "eval").get(index).input_ids;
  return attentionWeights(model, [ids], [range(ids.length)])[0].flatMap(
    ({ layer, head, position, weights }) =>
      Array.from(weights, (weight, key) => ({ layer, head, query: position, key, weight })),
  );
}

export interface QueryAttention {
  /** [chain position][node of the query] */
  weights: number[][];
  dag: Dag;
  labels: string[];
}

/** From the position that predicts each chain token to the query's own tokens, averaged over heads. */
export function queryAttention(
  model: Model,
  index = 0,
  layer = model.shape.num_hidden_layers - 1,
): QueryAttention {
  model.checkWorld();
  const prompt = promptAt(model.args)(index);
  const targets = targetsOf(prompt);
  if (targets.length < prompt.task.adj_list.length)
    throw new LabError("queryAttention needs a query that shows its chain.");
  const [heads] = attentionWeights(model, [prompt.ids], [targets.map(({ at }) => at)], layer);
  const { candidates } = targets[targets.length - 1];
  return {
    weights: targets.map(({ at }) =>
      meanOverHeads(
        heads.filter(({ position }) => position === at),
        candidates.map((key) => key.at),
      ),
    ),
    dag: prompt.task.adj_list,
    labels: candidates.map(({ node }) => nodeName(node, prompt.query.input_tokens.length)),
  };
}

export type Precision = { attention_precision: number; precision_chance: number };

/** In the last layer, where the answer is predicted: the share of true parents among the M most attended tokens of the query. */
export async function precisionRow(model: Model, signal?: AbortSignal): Promise<Precision> {
  const promptOf = promptAt(model.args);
  const means = new Means();
  for (const indices of chunkedIndices(model.args.n_eval_tasks)) {
    await inBatches(model, indices.map(promptOf), { signal }, (batch) => {
      const answers = batch.map((prompt) => targetsOf(prompt).at(-1)!);
      const wanted = answers.map(({ at }) => [at]);
      const last = model.shape.num_hidden_layers - 1;
      attentionWeights(
        model,
        batch.map(({ ids }) => ids),
        wanted,
        last,
      ).forEach((heads, i) => {
        const weights = meanOverHeads(
          heads,
          answers[i].candidates.map(({ at }) => at),
        );
        const { precision, chance } = precisionOf(answers[i], weights);
        means.add("attention_precision", precision);
        means.add("precision_chance", chance);
      });
    });
  }
  return means.values() as Precision;
}
