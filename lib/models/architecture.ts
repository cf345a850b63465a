import type * as tf from "@tensorflow/tfjs-core";

export interface Parameter {
  shape: number[];
  /** "normal" is N(0, initializer_range²). */
  init: "normal" | "ones" | "zeros";
  /** Whether it is a matrix inside a block, which Muon may update. */
  inBlock?: boolean;
}

/** A batch of prompts, padded on the right. */
export interface Tokens {
  /** [batch, length], int32 */
  ids: tf.Tensor;
  /** [batch, length], float32. Padding has a position later than any token's. */
  positions: tf.Tensor;
  /** [batch, queries], int32: the tokens whose logits are wanted, as indices into the flat `ids`. */
  wanted: tf.Tensor;
}

/**
 * "columns" is [features, batch · length], and `{ heads }` the same with the features in that many heads.
 * "pattern" is [key heads, batch, group · length, keys].
 */
export type Layout = "columns" | { heads: number } | "pattern";

export interface Hooks {
  /**
   * The KV cache. Given [any, batch, any, length] for the new tokens, it returns that tensor
   * extended at the front of its last axis by what it was given under this name before.
   */
  remember(name: string, value: tf.Tensor): tf.Tensor;
  /** Replaces `W x` for the block's matrix of this name, as LoRA does. */
  linear?(name: string, x: tf.Tensor): tf.Tensor;
  /** Sees a named activation and returns what takes its place. */
  activation?(name: string, value: tf.Tensor, layout: Layout): tf.Tensor;
  /** The names that `activation` acts on, by default all. These have to be whole: a column for every token. */
  watched?: string[];
  /** Runs a block, whose weights' names start with `prefix`, on the stream, which is all that it may depend on. */
  block?(prefix: string, run: (x: tf.Tensor) => tf.Tensor, x: tf.Tensor): tf.Tensor;
}

/** A model as plain data and one pure function. */
export interface Architecture {
  parameters: Record<string, Parameter>;
  /** The name of the embedding table among the parameters. */
  embeddings: string;
  /** Built-in models only: the name of the positions in the cache, by which it forgets a wrong guess. */
  cachedPositions?: string;
  /** What config.json says about it. */
  config: Record<string, unknown>;
  /** Logits as [vocabulary, batch · queries]. */
  forward(weights: Record<string, tf.Tensor>, tokens: Tokens, hooks: Hooks): tf.Tensor;
}

export const NO_CACHE: Hooks = { remember: (_, value) => value };

export function parameterCount({ parameters }: Architecture): number {
  const sizes = Object.values(parameters).map(({ shape }) => shape.reduce((a, b) => a * b, 1));
  return sizes.reduce((a, b) => a + b, 0);
}

export function layerPrefix(index: number): string {
  return `model.layers.${index}.`;
}

/** Whether a hook may act on an activation whose name matches. */
export function watches({ activation, watched }: Hooks, names: RegExp): boolean {
  return Boolean(activation) && (watched?.some((name) => names.test(name)) ?? true);
}
