/** The analyses as users call them. Each returns a danfo frame. */
import type { DataFrame } from "danfojs-node";
import type { Args } from "../config/args";
import type { Settings } from "../config/schema";
import type { Model } from "../models/model";
import type { ChatMessage } from "../prompts/word-dataset";
import { attentionRows, precisionRow } from "./attention";
import { coverageRow, frequencyRows } from "./coverage";
import { toFrame } from "./frames";
import { similarityRow } from "./similarity";
import { replyAttentionRows, sparsityRows } from "./sparsity";

/** Distinct chain tokens in the `n_tasks` training prompts, over V. */
export function tokenCoverage(settings: Args | Settings): DataFrame {
  return toFrame([coverageRow(settings)]);
}

/** `rank`, `token`, `count` and `frequency` of each id as a chain token. */
export function tokenFrequencies(settings: Args | Settings): DataFrame {
  return toFrame(frequencyRows(settings));
}

/** How far the model's embeddings span the same subspace as E, and the chance level. */
export function subspaceSimilarity(model: Model): DataFrame {
  return toFrame([similarityRow(model)]);
}

/** `layer`, `head`, `query`, `key` and `weight` on the evaluation prompt at `index`. */
export function attentionMaps(model: Model, index = 0): DataFrame {
  return toFrame(attentionRows(model, index));
}

/** How often last-layer attention lands on the answer's parents, and the chance level. */
export async function attentionPrecision(model: Model): Promise<DataFrame> {
  return toFrame([await precisionRow(model)]);
}

/** By layer, the share of tokens that hold 90% of a language model's attention. By default on a worked sum. */
export function attentionSparsity(model: Model, messages?: ChatMessage[]): DataFrame {
  return toFrame(sparsityRows(model, messages));
}

/** What a language model attends to as it writes each token of its replies. */
export function replyAttention(model: Model, messages?: ChatMessage[]): DataFrame {
  return toFrame(replyAttentionRows(model, messages));
}
