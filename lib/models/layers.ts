/**
 * The pieces of a transformer, each with a hand-written gradient that makes far fewer passes over
 * memory than the chain that tfjs would derive.
 *
 * Activations are [features, tokens], a column per token, so that a layer is `W x`. In this layout
 * all three matrix products of a layer, forward and backward, run near the processor's peak.
 */
import * as tf from "@tensorflow/tfjs-core";
import * as raw from "../engine/raw-ops";
import { differentiable } from "./differentiable";

type Tensor = tf.Tensor;

/** The rows `ids` of `table`, as columns. */
export function lookup(table: Tensor, ids: Tensor): Tensor {
  const rows = differentiable([table], () => ({
    value: raw.gather(table, ids),
    keep: [ids],
    gradients: (dy, [ids]) => [raw.scatterRows(dy, ids, table.shape[0])],
  }));
  return tf.transpose(rows);
}

export function selectColumns(x: Tensor, columns: Tensor): Tensor {
  return lookup(tf.transpose(x), columns);
}

/** `W x` */
export function linear(weight: Tensor, x: Tensor): Tensor {
  return differentiable([weight, x], () => ({
    value: raw.matMul(weight, x),
    keep: [weight, x],
    gradients: (dy, [weight, x]) => [raw.matMul(dy, x, ".T"), raw.matMul(weight, dy, "T.")],
  }));
}

export function addBias(x: Tensor, bias: Tensor): Tensor {
  return differentiable([x, bias], () => ({
    value: tf.add(x, tf.expandDims(bias, 1)),
    keep: [],
    gradients: (dy) => [dy.clone(), tf.sum(dy, 1)],
  }));
}

/** `gain · x / √(mean(x²) + epsilon)` */
export function rmsNorm(gain: Tensor, x: Tensor, epsilon: number): Tensor {
  const column = tf.expandDims(gain, 1);
  return differentiable([column, x], () => {
    const scale = tf.rsqrt(tf.add(tf.mean(tf.square(x), 0), epsilon));
    const unit = tf.mul(x, scale);
    return {
      value: tf.mul(unit, column),
      keep: [column, unit, scale],
      gradients: (dy, [column, unit, scale]) => {
        const agreement = tf.mul(dy, unit);
        const along = raw.matMul(tf.div(column, x.shape[0]), agreement, "T.");
        return [
          tf.sum(agreement, 1, true),
          tf.mul(tf.sub(tf.mul(dy, column), tf.mul(unit, along)), scale),
        ];
      },
    };
  });
}

/** `silu(gate) · up` */
export function swiglu(gate: Tensor, up: Tensor): Tensor {
  return differentiable([gate, up], () => {
    const sigmoid = tf.sigmoid(gate);
    const silu = tf.mul(gate, sigmoid);
    const value = tf.mul(silu, up);
    return {
      value,
      keep: [sigmoid, silu, up, value],
      gradients: (dy, [sigmoid, silu, up, y]) => [
        tf.mul(dy, tf.add(y, tf.mul(sigmoid, tf.sub(up, y)))),
        tf.mul(dy, silu),
      ],
    };
  });
}

/** Cosines and signed sines, [2, headSize/2 · tokens], times an overall scale. */
export interface Rotation {
  cos: Tensor;
  sin: Tensor;
}

export function rotation(frequencies: number[], positions: Tensor, scale = 1): Rotation {
  const angles = tf.reshape(
    tf.mul(tf.tensor2d(frequencies, [frequencies.length, 1]), tf.reshape(positions, [1, -1])),
    [1, -1],
  );
  return {
    cos: tf.mul(tf.cos(angles), tf.tensor2d([[scale], [scale]])),
    sin: tf.mul(tf.sin(angles), tf.tensor2d([[-scale], [scale]])),
  };
}

/** Rotary positions in the rotate-half layout: feature i of a head pairs with i + headSize/2. */
export function rotate(x: Tensor, heads: number, { cos, sin }: Rotation): Tensor {
  const halves = tf.reshape(x, [heads, 2, -1]);
  return differentiable([halves], () => ({
    value: tf.add(tf.mul(halves, cos), tf.mul(raw.reverse(halves, 1), sin)),
    keep: [cos, sin],
    gradients: (dy, [cos, sin]) => [tf.sub(tf.mul(dy, cos), tf.mul(raw.reverse(dy, 1), sin))],
  }));
}

/** `-log softmax(logits)[target]` for each column. */
export function crossEntropy(logits: Tensor, targets: Tensor): Tensor {
  return differentiable([logits], () => {
    const places = raw.placesInColumns(targets);
    const top = tf.max(logits, 0);
    const odds = tf.exp(tf.sub(logits, top));
    const total = tf.sum(odds, 0);
    return {
      value: tf.add(tf.log(total), tf.sub(top, raw.entriesAt(logits, places))),
      keep: [odds, total, places],
      gradients: (dy, [odds, total, places]) => [
        raw.subtractAt(tf.mul(odds, tf.div(dy, total)), places, dy),
      ],
    };
  });
}
