import * as tf from "@tensorflow/tfjs-core";
import { range } from "../base/collections";
import { evenBatches } from "./batches";
import { checkNames } from "./hooks";
import type { Model } from "./model";

/** The attention of one head at one position of a prompt, over the tokens up to that position. */
export interface HeadAttention {
  layer: number;
  head: number;
  position: number;
  weights: Float32Array;
}

/**
 * Runs the model eagerly and returns, for each prompt, the attention at its `wanted` positions: in
 * one layer, or in all.
 */
export function attentionWeights(
  model: Model,
  prompts: number[][],
  wanted: number[][],
  onlyLayer?: number,
): HeadAttention[][] {
  const layers = onlyLayer === undefined ? range(model.shape.num_hidden_layers) : [onlyLayer];
  const keep = layers.map((layer) => `blocks.${layer}.attn.hook_pattern`);
  checkNames(keep, model.activationNames());
  const found = prompts.map((): HeadAttention[] => []);
  for (const batch of evenBatches(prompts, model.passTokens)) {
    const kept = model.inspector.pass(
      batch.map((i) => prompts[i]),
      { keep, wanted: batch.map(() => [0]) },
    );
    layers.forEach((layer, i) => {
      const [, heads, length] = kept[keep[i]].shape;
      const values = kept[keep[i]].dataSync<"float32">();
      batch.forEach((prompt, row) => {
        for (const position of wanted[prompt]) {
          for (const head of range(heads)) {
            const start = ((row * heads + head) * length + position) * length;
            const weights = values.slice(start, start + position + 1);
            found[prompt].push({ layer, head, position, weights });
          }
        }
      });
    });
    tf.dispose(kept);
  }
  return found;
}
