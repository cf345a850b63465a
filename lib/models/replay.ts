/**
 * Many variants of one pass, each with its own intervention. Attention is causal, so a variant reads only
 * the tokens and the layers from its intervention on, and takes what lies before them from the first pass.
 */
import * as tf from "@tensorflow/tfjs-core";
import { product } from "simple-statistics";
import { Keeper } from "../engine/keeper";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import { layerPrefix } from "./architecture";
import { PASS_FACTOR } from "./batches";
import type { Model } from "./model";

export interface Variant {
  /** Which of the prompts. */
  row: number;
  /** The layer that it changes. */
  layer: number;
  /** The first place that it changes. */
  from: number;
  /** The place whose logits it wants. */
  at: number;
}

/** What an intervention's hook works with: the variants of one pass, which reads the places `start` to `end`. */
export interface Chunk<V> {
  variants: V[];
  layer: number;
  start: number;
  end: number;
  /** From [prompt, place, …], each variant's prompt at those places. */
  pick(x: tf.Tensor): tf.Tensor;
}

export type Intervention<V> = (activation: tf.Tensor, chunk: Chunk<V>) => tf.Tensor;

/** Use it inside `tf.tidy`. */
export class Replay {
  /** The first pass's logits at `wanted`. */
  readonly firstLogits: tf.Tensor;
  /** The first pass's keys and values. */
  private readonly past: Tensors;
  /** The stream as it entered each block, in order. */
  private streams: Tensors = {};

  constructor(
    private readonly model: Model,
    private readonly rows: number[][],
    wanted: number[][],
  ) {
    const [past, streams] = [new Keeper(), new Keeper()];
    let logits!: tf.Tensor;
    const pass = (): void =>
      void ({ logits } = model.inspector.pass(rows, {
        wanted,
        remember: (name, value) => past.add(name, value),
        block: (prefix, run, x) => run(streams.add(prefix, x)),
      }));
    this.past = past.during(() => (this.streams = streams.during(pass)));
    this.firstLogits = logits;
  }

  /** Each variant's logits, when `intervene` replaces this activation in the variant's layer. */
  logits<V extends Variant>(
    variants: V[],
    activation: string,
    intervene: Intervention<V>,
  ): Map<V, Float32Array> {
    const results = new Map<V, Float32Array>();
    const end = variants.reduce((last, { at }) => Math.max(last, at), 0) + 1;
    for (const [layer, name] of this.model.inspector.inEveryLayer(activation).entries()) {
      const queue = variants.filter((each) => each.layer === layer).sort((a, b) => a.from - b.from);
      while (queue.length > 0) {
        const start = queue[0].from;
        // A token that is only attended to costs about an eighth of one that is read.
        const count = Math.ceil((PASS_FACTOR * this.model.passTokens) / (end - start + start / 8));
        const own = queue.splice(0, count);
        const logits = tf.tidy(() =>
          this.pass({ variants: own, layer, start, end }, name, intervene),
        );
        own.forEach((variant, i) => results.set(variant, logits[i]));
      }
    }
    return results;
  }

  private pass<V extends Variant>(
    chunk: Omit<Chunk<V>, "pick">,
    name: string,
    intervene: Intervention<V>,
  ): Float32Array[] {
    const { variants, layer, start, end } = chunk;
    const rows = tf.tensor1d(
      variants.map(({ row }) => row),
      "int32",
    );
    const pick = (x: tf.Tensor): tf.Tensor =>
      raw.gather(tf.slice(x, [0, start], [-1, end - start]), rows);
    const pickColumns = (x: tf.Tensor): tf.Tensor => {
      const byPrompt = tf.reshape(x, [x.shape[0], this.rows.length, -1]);
      const read = tf.slice(byPrompt, [0, 0, start], [-1, -1, end - start]);
      return tf.reshape(raw.gather(read, rows, 1), [x.shape[0], -1]);
    };
    const blocks = Object.keys(this.streams);
    const first = blocks.indexOf(layerPrefix(layer));
    return this.model.inspector
      .logitsAt(
        variants.map(({ row }) => this.rows[row].slice(start, end)),
        {
          hooks: { [name]: (x) => intervene(x, { ...chunk, pick }) },
          wanted: variants.map(({ at }) => [at - start]),
          start,
          remember: (key, value) => {
            if (start === 0) return value;
            const before = tf.slice(this.past[key], 0, [-1, -1, -1, start]);
            return tf.concat([raw.gather(before, rows, 1), value], 3);
          },
          block: (prefix, run, x) => {
            const index = blocks.indexOf(prefix);
            if (index < first) return x;
            return run(index === first ? pickColumns(this.streams[prefix]) : x);
          },
        },
      )
      .map(([logits]) => logits);
  }
}

/** A mask of shape [variants, …sizes]. `place` says where a variant has its 1, counted through those sizes. */
export function maskOf<V>(
  variants: V[],
  sizes: number[],
  place: (variant: V) => number,
): tf.Tensor {
  const width = product(sizes);
  const values = new Float32Array(variants.length * width);
  variants.forEach((variant, i) => (values[i * width + place(variant)] = 1));
  return tf.tensor(values, [variants.length, ...sizes]);
}

/** `x`, with `other` where the mask is 1. */
export function blend(x: tf.Tensor, other: tf.Tensor, mask: tf.Tensor): tf.Tensor {
  return tf.add(x, tf.mul(mask, tf.sub(other, x)));
}
