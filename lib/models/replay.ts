/**
 * Many variants of one pass, each with its own intervention. Attention is causal, so a variant reads only
 * the tokens from its intervention on, and takes the keys and values before that from the first pass.
 */
import * as tf from "@tensorflow/tfjs-core";
import { product } from "simple-statistics";
import { Keeper } from "../engine/keeper";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import type { ActivationHooks } from "./hooks";
import type { PassOptions } from "./inspector";
import type { Model } from "./model";

export interface Variant {
  /** Which of the prompts. */
  row: number;
  /** The first place that it changes. */
  from: number;
  /** The place whose logits it wants. */
  at: number;
}

/** What an intervention's hooks work with: the variants of one pass, which reads the places `start` to `end`. */
export interface Chunk<V> {
  variants: V[];
  start: number;
  end: number;
  /** From [prompt, place, …], each variant's prompt at those places. */
  pick(x: tf.Tensor): tf.Tensor;
}

/** Use it inside `tf.tidy`. */
export class Replay {
  /** The first pass's logits at `wanted`, and its kept activations. */
  first: Tensors = {};
  private readonly past: Tensors;

  constructor(
    private readonly model: Model,
    private readonly rows: number[][],
    options: Pick<PassOptions, "keep" | "wanted">,
  ) {
    const past = new Keeper();
    const remember = (name: string, value: tf.Tensor): tf.Tensor => {
      past.add(name, value);
      return value;
    };
    this.past = past.during(
      () => (this.first = model.inspector.pass(rows, { ...options, remember })),
    );
  }

  /** Each variant's logits. */
  logits<V extends Variant>(
    variants: V[],
    hooksFor: (chunk: Chunk<V>) => ActivationHooks,
  ): Map<V, Float32Array> {
    const results = new Map<V, Float32Array>();
    const queue = variants.toSorted((a, b) => a.from - b.from);
    const end = variants.reduce((last, { at }) => Math.max(last, at), 0) + 1;
    while (queue.length > 0) {
      const start = queue[0].from;
      // A token that is only attended to costs about an eighth of one that is read.
      const chunk = queue.splice(
        0,
        Math.ceil((2 * this.model.passTokens) / (end - start + start / 8)),
      );
      tf.tidy(() => {
        const rows = tf.tensor1d(
          chunk.map(({ row }) => row),
          "int32",
        );
        const pick = (x: tf.Tensor): tf.Tensor =>
          raw.gather(tf.slice(x, [0, start], [-1, end - start]), rows);
        const remember = (name: string, value: tf.Tensor): tf.Tensor => {
          if (start === 0) return value;
          const before = tf.slice(this.past[name], 0, [-1, -1, -1, start]);
          return tf.concat([raw.gather(before, rows, 1), value], 3);
        };
        const logits = this.model.inspector.logitsAt(
          chunk.map(({ row }) => this.rows[row].slice(start, end)),
          {
            hooks: hooksFor({ variants: chunk, start, end, pick }),
            wanted: chunk.map(({ at }) => [at - start]),
            start,
            remember,
          },
        );
        chunk.forEach((variant, i) => results.set(variant, logits[i][0]));
      });
    }
    return results;
  }
}

/** A mask of shape [variants, …sizes]. `place` says where a variant has its 1, counted through those sizes. */
export function maskOf<V>(
  variants: V[],
  sizes: number[],
  place: (variant: V) => number | undefined,
): tf.Tensor {
  const width = product(sizes);
  const values = new Float32Array(variants.length * width);
  variants.forEach((variant, i) => {
    const at = place(variant);
    if (at !== undefined) values[i * width + at] = 1;
  });
  return tf.tensor(values, [variants.length, ...sizes]);
}

/** `x`, with `other` where the mask is 1. */
export function blend(x: tf.Tensor, other: tf.Tensor, mask: tf.Tensor): tf.Tensor {
  return tf.add(x, tf.mul(mask, tf.sub(other, x)));
}
