/**
 * What the parts of a Llama work with: one layer's weights and hooks, and the steps that make them fast.
 *
 * Shapes: B batch, T length, H key heads, G query heads per key head, S head size.
 */
import * as tf from "@tensorflow/tfjs-core";
import type { ModelShape } from "../config/model-shape";
import { layerPrefix, watches, type Hooks, type Layout, type Tokens } from "./architecture";
import { causalAttention, causalAttentionInBlocks, type Attention } from "./attention";
import { addBias, linear, rmsNorm, rotate, rotation, selectColumns, type Rotation } from "./layers";
import { ropeFrequencies } from "./rope";

type Tensor = tf.Tensor;

/** Each takes and returns [hidden, tokens]. */
export type Parts = Record<"block" | "attention" | "mlp", (x: Tensor, layer: Layer) => Tensor>;

export const CACHED_POSITIONS = "positions";

/** Between [H, G, S, B, tokens] and [H, B, S, G, tokens]. */
const HEAD_ORDER = [0, 3, 2, 1, 4];

/** The tokens that a layer has queries for. */
interface Queries {
  rotation: Rotation;
  attention: Attention;
}

/** What the layers of one forward pass share. */
export class Pass {
  readonly everyToken: Queries;
  /** Nothing reads the last layer's output except at the wanted tokens, so it may compute only those. */
  readonly wantedTokens?: Queries;

  constructor(
    readonly shape: ModelShape,
    readonly parts: Parts,
    readonly weights: Record<string, Tensor>,
    readonly tokens: Tokens,
    readonly hooks: Hooks,
    mayPrune: boolean,
  ) {
    const { positions } = tokens;
    const [B, T] = positions.shape;
    const G = shape.num_attention_heads / shape.num_key_value_heads;
    const frequencies = ropeFrequencies(shape);
    const remembered = hooks.remember(CACHED_POSITIONS, tf.reshape(positions, [1, B, 1, T]));
    const keyPositions = tf.reshape(remembered, [B, -1]);
    // In a narrow model, the operations of more blocks would cost more than they save.
    const blocks = shape.hidden_size < 128 ? 2 : 4;
    const canSplit = T % blocks === 0 && keyPositions.shape[1] === T && !watches(hooks, /pattern$/);
    this.everyToken = {
      rotation: rotation(frequencies, positions),
      attention: canSplit
        ? causalAttentionInBlocks(positions, G, blocks)
        : causalAttention(positions, keyPositions, G),
    };
    if (!mayPrune) return;
    const wanted = tf.reshape(this.atWanted(tf.reshape(positions, [1, -1])), [B, -1]);
    this.wantedTokens = {
      rotation: rotation(frequencies, wanted),
      attention: causalAttention(wanted, keyPositions, G),
    };
  }

  atWanted(x: Tensor): Tensor {
    return selectColumns(x, tf.reshape(this.tokens.wanted, [-1]));
  }
}

export class Layer {
  readonly shape: ModelShape;
  private readonly prefix: string;
  private readonly queries: Queries;

  constructor(
    private readonly pass: Pass,
    readonly index: number,
  ) {
    this.shape = pass.shape;
    this.prefix = layerPrefix(index);
    const isLast = index === pass.shape.num_hidden_layers - 1;
    this.queries = (isLast && pass.wantedTokens) || pass.everyToken;
  }

  block(x: Tensor): Tensor {
    const { parts, hooks } = this.pass;
    const run = (input: Tensor): Tensor =>
      this.hook("hook_resid_post", parts.block(this.hook("hook_resid_pre", input), this));
    return hooks.block?.(this.prefix, run, x) ?? run(x);
  }

  attention(x: Tensor): Tensor {
    return this.hook("hook_attn_out", this.pass.parts.attention(x, this));
  }

  mlp(x: Tensor): Tensor {
    return this.hook("hook_mlp_out", this.pass.parts.mlp(x, this));
  }

  /** Offers `x` to the user's hooks, under TransformerLens's name. */
  hook(name: string, x: Tensor, heads?: number): Tensor {
    return this.offer(name, x, heads === undefined ? "columns" : { heads });
  }

  /** In a pruned layer, the columns of the wanted tokens. In any other, all of `x`. */
  pruned(x: Tensor): Tensor {
    return this.queries === this.pass.everyToken ? x : this.pass.atWanted(x);
  }

  weight(name: string): Tensor {
    return this.pass.weights[`${this.prefix}${name}.weight`];
  }

  /** `W x`, plus a bias if the layer has one. */
  project(name: string, x: Tensor): Tensor {
    const { hooks, weights } = this.pass;
    const path = this.prefix + name;
    const product = hooks.linear?.(`${path}.weight`, x) ?? linear(this.weight(name), x);
    const bias = weights[`${path}.bias`];
    return bias ? addBias(product, bias) : product;
  }

  norm(name: string, x: Tensor): Tensor {
    return rmsNorm(this.weight(name), x, this.shape.rms_norm_eps);
  }

  /** Norms each head of `x` by itself. */
  normHeads(name: string, x: Tensor): Tensor {
    const S = this.shape.head_dim;
    const heads = x.shape[0] / S;
    const swapped = (y: Tensor, sizes: number[]): Tensor =>
      tf.transpose(tf.reshape(y, [...sizes, -1]), [1, 0, 2]);
    const normed = this.norm(name, tf.reshape(swapped(x, [heads, S]), [S, -1]));
    return tf.reshape(swapped(normed, [S, heads]), x.shape);
  }

  /** Turns queries and keys by their positions. */
  rotate(q: Tensor, k: Tensor): Tensor[] {
    const turned = (x: Tensor, by: Queries): Tensor =>
      tf.reshape(rotate(x, x.shape[0] / this.shape.head_dim, by.rotation), x.shape);
    return [turned(q, this.queries), turned(k, this.pass.everyToken)];
  }

  /** Causal `softmax(scale · qᵀk)` applied to `v`, for each head, over these tokens and the cached ones. */
  attend(q: Tensor, k: Tensor, v: Tensor, scale: number): Tensor {
    const { num_attention_heads: heads, num_key_value_heads: H, head_dim: S } = this.shape;
    const [B, T] = this.pass.tokens.ids.shape;
    const split = (x: Tensor, G: number): Tensor =>
      tf.transpose(tf.reshape(x, [H, G, S, B, -1]), HEAD_ORDER);
    const cached = (name: string, x: Tensor): Tensor =>
      this.pass.hooks.remember(`${name}.${this.index}`, tf.reshape(split(x, 1), [H, B, S, T]));
    const z = this.queries.attention(
      split(tf.mul(q, scale), heads / H),
      cached("keys", k),
      cached("values", v),
      (pattern) => this.offer("attn.hook_pattern", pattern, "pattern"),
    );
    return tf.reshape(tf.transpose(z, HEAD_ORDER), [heads * S, -1]);
  }

  private offer(name: string, x: Tensor, layout: Layout): Tensor {
    return this.pass.hooks.activation?.(`blocks.${this.index}.${name}`, x, layout) ?? x;
  }
}
