import * as tf from "@tensorflow/tfjs-core";
import { mapValues, toDevice } from "../engine/program";
import { range } from "../generators/random";
import { NO_CACHE, type Tokens } from "./architecture";
import { microBatches, tokenFeed } from "./batches";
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
  const { num_attention_heads: heads, num_hidden_layers: layers } = model.shape;
  const found = prompts.map((): HeadAttention[] => []);

  const collect = (batch: number[], layer: number, attention: tf.Tensor): void => {
    if (layer !== (onlyLayer ?? layer)) return;
    const [keyHeads, size, rows, keys] = attention.shape;
    const group = heads / keyHeads;
    const values = attention.dataSync<"float32">();
    batch.forEach((prompt, row) => {
      for (const [rank, position] of wanted[prompt].entries()) {
        // The last layer has a query for each wanted token only.
        const query = layer === layers - 1 ? rank : position;
        for (const head of range(heads)) {
          const start =
            ((Math.floor(head / group) * size + row) * rows +
              ((head % group) * rows) / group +
              query) *
            keys;
          found[prompt].push({
            layer,
            head,
            position,
            weights: values.slice(start, start + position + 1),
          });
        }
      }
    });
  };

  tf.tidy(() => {
    const weights = mapValues(model.weights(), toDevice);
    for (const [batch] of microBatches(
      prompts.map((prompt) => prompt.length),
      model.passTokens,
      1,
    )) {
      tf.tidy(() => {
        const feed = tokenFeed(
          batch.map((i) => prompts[i]),
          batch.map((i) => wanted[i]),
        );
        const hooks = {
          ...NO_CACHE,
          attention: (layer: number, seen: tf.Tensor) => collect(batch, layer, seen),
        };
        model.architecture.forward(weights, mapValues(feed, toDevice) as unknown as Tokens, hooks);
      });
    }
  });
  return found;
}
