/** Causal grouped-query attention. H key heads, G query heads for each, B batch, S head size. */
import * as tf from "@tensorflow/tfjs-core";
import * as raw from "../engine/raw-ops";
import { differentiable } from "./differentiable";

type Tensor = tf.Tensor;

/**
 * Takes q as [H, B, S, G, queries], and k and v as [H, B, S, keys]. Returns the shape of q.
 * `observe` sees the attention weights, and may return others.
 */
export type Attention = (
  q: Tensor,
  k: Tensor,
  v: Tensor,
  observe?: (weights: Tensor) => Tensor | void,
) => Tensor;

/** A query sees the keys whose position is not after its own. Positions are [B, tokens]. */
export function causalAttention(
  queryPositions: Tensor,
  keyPositions: Tensor,
  group: number,
): Attention {
  const [queries, keys] = [tf.tile(queryPositions, [1, group]), keyPositions].map((positions) =>
    tf.mul(positions, 2 ** 30),
  );
  // 0 where a key is visible and hugely negative elsewhere: [B, G·queries, keys]
  const mask = tf.minimum(tf.sub(tf.expandDims(queries, 2), tf.expandDims(keys, 1)), 0);
  return (q, k, v, observe) =>
    tf.reshape(attend(tf.reshape(q, [...q.shape.slice(0, 3), -1]), k, v, mask, observe), q.shape);
}

/**
 * The same for whole prompts, cut into `blocks` equal blocks. A block's queries never meet the keys of
 * later ones, which saves up to half the work.
 */
export function causalAttentionInBlocks(
  positions: Tensor,
  group: number,
  blocks: number,
): Attention {
  const length = positions.shape[1]! / blocks;
  /** The first block, the first two, and so on. Cutting each from the next keeps the gradient small. */
  const beginnings = (x: Tensor): Tensor[] => {
    const parts = [x];
    const whole = x.shape.slice(1).fill(-1);
    while (parts.length < blocks)
      parts.unshift(tf.slice(parts[0], 0, [...whole, (blocks - parts.length) * length]));
    return parts;
  };
  const keyPositions = beginnings(positions);
  const attentions = tf
    .split(positions, blocks, 1)
    .map((queryPositions, i) => causalAttention(queryPositions, keyPositions[i], group));
  return (q, k, v) => {
    const [queries, keys, values] = [tf.split(q, blocks, 4), beginnings(k), beginnings(v)];
    return tf.concat(
      attentions.map((attention, i) => attention(queries[i], keys[i], values[i])),
      4,
    );
  };
}

/** `softmax(qᵀk + mask)` applied to `v`. */
function attend(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  mask: Tensor,
  observe?: (weights: Tensor) => Tensor | void,
): Tensor {
  return differentiable([q, k, v], () => {
    const pattern = raw.softmax(tf.add(raw.matMul(q, k, "T."), mask));
    const weights = observe?.(pattern) ?? pattern;
    const value = raw.matMul(v, weights, ".T");
    return {
      value,
      keep: [q, k, v, weights, value],
      gradients: (dy, [q, k, v, weights, y]) => {
        // A query's weighted mean of the weights' gradients equals ⟨dy, y⟩, which is far cheaper.
        const mean = tf.expandDims(tf.sum(tf.mul(dy, y), 2), 3);
        const dScores = tf.mul(tf.sub(raw.matMul(dy, v, "T."), mean), weights);
        return [raw.matMul(k, dScores, ".T"), raw.matMul(q, dScores), raw.matMul(dy, weights)];
      },
    };
  });
}
