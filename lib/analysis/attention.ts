/** Attention on evaluation prompts, with the query's true chain in place. */
import { mean } from "simple-statistics";
import { chunkedIndices, range } from "../base/collections";
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import { idOffset, ordinaryCount } from "../config/tokens";
import { pause } from "../engine/pause";
import { Means } from "../evaluation/tally";
import type { Dag } from "../generators/dag";
import { attentionWeights, type HeadAttention } from "../models/attention-weights";
import type { Model } from "../models/model";
import { TokenizedDataset } from "../prompts/tokenized-dataset";

/** A prompt, and where its query's nodes lie in it: the inputs, any shown steps, the answer. */
interface Query {
  ids: number[];
  dag: Dag;
  inputs: number;
  nodesAt: number[];
}

function queryOf(dataset: TokenizedDataset, index: number): Query {
  const { examples, framed, item } = dataset.prompt(index);
  const { question, reply } = framed[framed.length - 1];
  const ids = item.input_ids;
  const start = ids.length - question.length - reply.length;
  const nodesAt = range(ids.length).filter(
    (at) => at >= start && ids[at] < ordinaryCount(dataset.args),
  );
  return { ids, dag: item.adj_list, inputs: examples[0].input_tokens.length, nodesAt };
}

function attentionOn(
  model: Model,
  prompts: number[][],
  wanted: number[][],
  layer?: number,
): HeadAttention[][] {
  const offset = idOffset(model.args);
  return attentionWeights(
    model,
    prompts.map((ids) => ids.map((id) => id + offset)),
    wanted,
    layer,
  );
}

export function meanOverHeads(heads: HeadAttention[], keys: number[]): number[] {
  return keys.map((key) => mean(heads.map(({ weights }) => weights[key] ?? 0)));
}

/** Every attention weight of one prompt: a row per layer, head, query position and key position. */
export function attentionRows(model: Model, index = 0): Row[] {
  const ids = new TokenizedDataset(model.args, "eval").get(index).input_ids;
  return attentionOn(model, [ids], [range(ids.length)])[0].flatMap(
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
  const { ids, dag, inputs, nodesAt } = queryOf(new TokenizedDataset(model.args, "eval"), index);
  if (nodesAt.length !== inputs + dag.length)
    throw new LabError("queryAttention needs a query that shows its chain.");
  const predicting = nodesAt.slice(inputs).map((at) => at - 1);
  const [heads] = attentionOn(model, [ids], [predicting], layer);
  const keys = nodesAt.slice(0, -1);
  return {
    weights: predicting.map((at) =>
      meanOverHeads(
        heads.filter(({ position }) => position === at),
        keys,
      ),
    ),
    dag,
    labels: keys.map((_, node) => (node < inputs ? `x${node + 1}` : `y${node - inputs + 1}`)),
  };
}

export type Precision = { attention_precision: number; precision_chance: number };

/** In the last layer, where the answer is predicted: the share of true parents among the M most attended tokens of the query. */
export async function precisionRow(model: Model, signal?: AbortSignal): Promise<Precision> {
  const dataset = new TokenizedDataset(model.args, "eval");
  const means = new Means();
  for (const indices of chunkedIndices(dataset.length)) {
    const queries = indices.map((index) => queryOf(dataset, index));
    const wanted = queries.map(({ nodesAt }) => [nodesAt[nodesAt.length - 1] - 1]);
    const attention = attentionOn(
      model,
      queries.map(({ ids }) => ids),
      wanted,
      model.shape.num_hidden_layers - 1,
    );
    queries.forEach(({ dag, nodesAt }, i) => {
      const parents = dag[dag.length - 1];
      const weights = meanOverHeads(attention[i], nodesAt.slice(0, -1));
      const ranked = range(weights.length).sort((a, b) => weights[b] - weights[a]);
      const shareOfParents = (nodes: number[]): number =>
        mean(nodes.map((node) => Number(parents.includes(node))));
      means.add("attention_precision", shareOfParents(ranked.slice(0, parents.length)));
      means.add("precision_chance", shareOfParents(ranked));
    });
    await pause(signal);
  }
  return means.values() as Precision;
}
