/**
 * Hugging Face's Llama and Qwen2, under their own parameter names.
 *
 * - RMSNorm before attention and before the MLP.
 * - Optional biases. Qwen2 is a Llama with biases on its queries, keys and values.
 * - Rotary positions in the rotate-half layout, with optional scaling.
 * - Grouped-query attention.
 * - A SwiGLU MLP.
 * - An output head that is, by default, the embedding table.
 *
 * Nothing reads the last block's output except at the wanted tokens, so that block computes its
 * queries and MLP, and the head its logits, for those alone.
 *
 * Shapes: D hidden, B batch, T length, Q queries per prompt, H key heads, G query heads per key
 * head, S head size. Activations are [D, B·T].
 */
import * as tf from "@tensorflow/tfjs-core";
import type { Args } from "../config/args";
import type { Architecture, Hooks, Parameter, Tokens } from "./architecture";
import { causalAttention, causalAttentionInBlocks } from "./attention";
import {
  addBias,
  linear,
  lookup,
  rmsNorm,
  rotate,
  rotation,
  selectColumns,
  swiglu,
} from "./layers";
import { attentionScale, ropeFrequencies } from "./rope";

export const LLAMA_SETTINGS = [
  "vocab_size",
  "hidden_size",
  "intermediate_size",
  "num_hidden_layers",
  "num_attention_heads",
  "num_key_value_heads",
  "head_dim",
  "rope_theta",
  "rope_scaling",
  "max_position_embeddings",
  "rms_norm_eps",
  "attention_bias",
  "mlp_bias",
  "tie_word_embeddings",
  "initializer_range",
] as const;

export type LlamaConfig = Pick<Args, (typeof LLAMA_SETTINGS)[number]> & { model_type?: string };

const EMBEDDINGS = "model.embed_tokens.weight";
const POSITIONS = "positions";

export function llama(config: LlamaConfig): Architecture {
  const isQwen = config.model_type === "qwen2";
  return {
    parameters: parameters(config, isQwen),
    embeddings: EMBEDDINGS,
    cachedPositions: POSITIONS,
    config: {
      architectures: [isQwen ? "Qwen2ForCausalLM" : "LlamaForCausalLM"],
      model_type: isQwen ? "qwen2" : "llama",
      hidden_act: "silu",
      ...Object.fromEntries(LLAMA_SETTINGS.map((name) => [name, config[name]])),
    },
    forward: (weights, tokens, hooks) => forward(config, weights, tokens, hooks),
  };
}

function parameters(config: LlamaConfig, isQwen: boolean): Record<string, Parameter> {
  const { hidden_size: hidden, intermediate_size: inner, vocab_size: vocabulary } = config;
  const queries = config.num_attention_heads * config.head_dim;
  const keys = config.num_key_value_heads * config.head_dim;
  const gain: Parameter = { shape: [hidden], init: "ones" };
  const table: Parameter = { shape: [vocabulary, hidden], init: "normal" };
  const matrix = (rows: number, columns: number): Parameter => ({
    shape: [rows, columns],
    init: "normal",
    inBlock: true,
  });
  const block = {
    input_layernorm: gain,
    "self_attn.q_proj": matrix(queries, hidden),
    "self_attn.k_proj": matrix(keys, hidden),
    "self_attn.v_proj": matrix(keys, hidden),
    "self_attn.o_proj": matrix(hidden, queries),
    post_attention_layernorm: gain,
    "mlp.gate_proj": matrix(inner, hidden),
    "mlp.up_proj": matrix(inner, hidden),
    "mlp.down_proj": matrix(hidden, inner),
  };
  const hasBias = (name: string): boolean =>
    isQwen
      ? /[qkv]_proj/.test(name)
      : (config.attention_bias && name.startsWith("self_attn.")) ||
        (config.mlp_bias && name.startsWith("mlp."));

  const all: Record<string, Parameter> = { [EMBEDDINGS]: table };
  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    for (const [name, parameter] of Object.entries(block)) {
      all[`model.layers.${layer}.${name}.weight`] = parameter;
      if (hasBias(name))
        all[`model.layers.${layer}.${name}.bias`] = { shape: [parameter.shape[0]], init: "zeros" };
    }
  }
  all["model.norm.weight"] = gain;
  if (!config.tie_word_embeddings) all["lm_head.weight"] = table;
  return all;
}

function forward(
  config: LlamaConfig,
  weights: Record<string, tf.Tensor>,
  tokens: Tokens,
  hooks: Hooks,
): tf.Tensor {
  const {
    num_attention_heads: heads,
    num_key_value_heads: H,
    head_dim: S,
    rms_norm_eps: epsilon,
  } = config;
  const G = heads / H;
  const [B, T] = tokens.ids.shape;
  const wanted = tf.reshape(tokens.wanted, [-1]);

  const frequencies = ropeFrequencies(config);
  const keyRotation = rotation(frequencies, tokens.positions);
  // Attention's scale comes free with the rotation.
  const scale = attentionScale(config);
  let queryRotation = rotation(frequencies, tokens.positions, scale);

  const keyPositions = tf.reshape(
    hooks.remember(POSITIONS, tf.reshape(tokens.positions, [1, B, 1, T])),
    [B, -1],
  );
  // In a narrow model, the operations of more blocks would cost more than they save.
  const blocks = config.hidden_size < 128 ? 2 : 4;
  const canSplit = T % blocks === 0 && keyPositions.shape[1] === T && !hooks.attention;
  let attention = canSplit
    ? causalAttentionInBlocks(tokens.positions, G, blocks)
    : causalAttention(tokens.positions, keyPositions, G);

  // Between [H·G·S, B·tokens] and [H, B, S, G, tokens].
  const HEAD_ORDER = [0, 3, 2, 1, 4];
  const splitHeads = (x: tf.Tensor, group: number): tf.Tensor =>
    tf.transpose(tf.reshape(x, [H, group, S, B, -1]), HEAD_ORDER);
  const mergeHeads = (x: tf.Tensor): tf.Tensor =>
    tf.reshape(tf.transpose(x, HEAD_ORDER), [heads * S, -1]);
  const cached = (name: string, x: tf.Tensor): tf.Tensor =>
    hooks.remember(name, tf.reshape(splitHeads(x, 1), [H, B, S, T]));

  let x = lookup(weights[EMBEDDINGS], tf.reshape(tokens.ids, [-1]));

  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    const weight = (name: string): tf.Tensor => weights[`model.layers.${layer}.${name}.weight`];
    const project = (name: string, input: tf.Tensor): tf.Tensor => {
      const path = `model.layers.${layer}.${name}`;
      const product = hooks.linear?.(`${path}.weight`, input) ?? linear(weight(name), input);
      const bias = weights[`${path}.bias`];
      return bias ? addBias(product, bias) : product;
    };

    let normed = rmsNorm(weight("input_layernorm"), x, epsilon);
    const k = cached(`keys.${layer}`, rotate(project("self_attn.k_proj", normed), H, keyRotation));
    const v = cached(`values.${layer}`, project("self_attn.v_proj", normed));

    if (layer === config.num_hidden_layers - 1) {
      x = selectColumns(x, wanted); // [D, B·Q]
      normed = rmsNorm(weight("input_layernorm"), x, epsilon);
      const positions = tf.reshape(lookup(tf.reshape(tokens.positions, [-1, 1]), wanted), [B, -1]);
      queryRotation = rotation(frequencies, positions, scale);
      attention = causalAttention(positions, keyPositions, G);
    }
    const q = splitHeads(rotate(project("self_attn.q_proj", normed), heads, queryRotation), G);
    const attended = attention(q, k, v, (shares) => hooks.attention?.(layer, shares));
    x = tf.add(x, project("self_attn.o_proj", mergeHeads(attended)));

    normed = rmsNorm(weight("post_attention_layernorm"), x, epsilon);
    const inner = swiglu(project("mlp.gate_proj", normed), project("mlp.up_proj", normed));
    x = tf.add(x, project("mlp.down_proj", inner));
  }

  const head = weights[config.tie_word_embeddings ? EMBEDDINGS : "lm_head.weight"];
  return linear(head, rmsNorm(weights["model.norm.weight"], x, epsilon));
}
