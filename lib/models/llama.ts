/**
 * Hugging Face's Llama, Qwen2 and Qwen3, under their own parameter names.
 *
 * - RMSNorm before attention and before the MLP.
 * - Rotary positions in the rotate-half layout, with optional scaling.
 * - Grouped-query attention.
 * - A SwiGLU MLP.
 * - An output head that is, by default, the embedding table.
 * - Optional biases. Qwen2 has them on its queries, keys and values.
 * - Qwen3 norms each head's queries and keys.
 *
 * Activations are [features, tokens], a column per token. The work that is only for speed (the cache,
 * attention in blocks, pruning) is in layer.ts.
 */
import * as tf from "@tensorflow/tfjs-core";
import { shapeIn, type ModelShape } from "../config/model-shape";
import { layerPrefix, watches, type Architecture, type Parameter } from "./architecture";
import { CACHED_POSITIONS, Layer, Pass, type Parts } from "./layer";
import { linear, lookup, rmsNorm, swiglu } from "./layers";
import { attentionScale } from "./rope";

export const EMBEDDINGS = "model.embed_tokens.weight";
export const HEAD = "lm_head.weight";
const CLASS_NAMES: Record<string, string> = { qwen2: "Qwen2", qwen3: "Qwen3" };

function block(x: tf.Tensor, layer: Layer): tf.Tensor {
  const attended = layer.attention(layer.norm("input_layernorm", x));
  x = layer.hook("hook_resid_mid", tf.add(layer.pruned(x), attended));
  return tf.add(x, layer.mlp(layer.norm("post_attention_layernorm", x)));
}

function attention(x: tf.Tensor, layer: Layer): tf.Tensor {
  const { num_attention_heads: heads, num_key_value_heads: keyHeads, model_type } = layer.shape;
  // [heads · head size, tokens]
  let q = layer.hook("attn.hook_q", layer.project("self_attn.q_proj", layer.pruned(x)), heads);
  let k = layer.hook("attn.hook_k", layer.project("self_attn.k_proj", x), keyHeads);
  const v = layer.hook("attn.hook_v", layer.project("self_attn.v_proj", x), keyHeads);
  if (model_type === "qwen3") {
    q = layer.normHeads("self_attn.q_norm", q);
    k = layer.normHeads("self_attn.k_norm", k);
  }
  [q, k] = layer.rotate(q, k);
  const z = layer.attend(q, k, v, attentionScale(layer.shape));
  return layer.project("self_attn.o_proj", layer.hook("attn.hook_z", z, heads));
}

function mlp(x: tf.Tensor, layer: Layer): tf.Tensor {
  const inner = swiglu(layer.project("mlp.gate_proj", x), layer.project("mlp.up_proj", x));
  return layer.project("mlp.down_proj", inner);
}

/** `changes` replaces any of `block`, `attention` and `mlp`. */
export function llama(shape: ModelShape, changes: Partial<Parts> = {}): Architecture {
  const parts = { block, attention, mlp, ...changes };
  const name = CLASS_NAMES[shape.model_type];
  const insideLastLayer = new RegExp(
    `^blocks\\.${shape.num_hidden_layers - 1}\\.(?!hook_resid_pre)`,
  );
  return {
    parameters: parameters(shape),
    embeddings: EMBEDDINGS,
    cachedPositions: CACHED_POSITIONS,
    config: {
      architectures: [`${name ?? "Llama"}ForCausalLM`],
      hidden_act: "silu",
      ...shapeIn(shape),
    },
    forward(weights, tokens, hooks) {
      // A changed part need not know of pruning.
      const mayPrune = !watches(hooks, insideLastLayer) && Object.keys(changes).length === 0;
      const pass = new Pass(shape, parts, weights, tokens, hooks, mayPrune);
      let x = lookup(weights[EMBEDDINGS], tf.reshape(tokens.ids, [-1]));
      for (let index = 0; index < shape.num_hidden_layers; index++)
        x = new Layer(pass, index).block(x);
      if (!mayPrune) x = pass.atWanted(x);
      const head = weights[shape.tie_word_embeddings ? EMBEDDINGS : HEAD];
      return linear(head, rmsNorm(weights["model.norm.weight"], x, shape.rms_norm_eps));
    },
  };
}

function parameters(shape: ModelShape): Record<string, Parameter> {
  const { hidden_size: hidden, intermediate_size: inner, vocab_size: vocabulary } = shape;
  const queries = shape.num_attention_heads * shape.head_dim;
  const keys = shape.num_key_value_heads * shape.head_dim;
  const gain: Parameter = { shape: [hidden], init: "ones" };
  const headGain: Parameter = { shape: [shape.head_dim], init: "ones" };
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
    ...(shape.model_type === "qwen3" && {
      "self_attn.q_norm": headGain,
      "self_attn.k_norm": headGain,
    }),
    post_attention_layernorm: gain,
    "mlp.gate_proj": matrix(inner, hidden),
    "mlp.up_proj": matrix(inner, hidden),
    "mlp.down_proj": matrix(hidden, inner),
  };
  const hasBias = (name: string): boolean =>
    shape.model_type === "qwen2"
      ? /[qkv]_proj/.test(name)
      : (shape.attention_bias && name.startsWith("self_attn.")) ||
        (shape.mlp_bias && name.startsWith("mlp."));

  const all: Record<string, Parameter> = { [EMBEDDINGS]: table };
  for (let layer = 0; layer < shape.num_hidden_layers; layer++) {
    for (const [name, parameter] of Object.entries(block)) {
      all[`${layerPrefix(layer)}${name}.weight`] = parameter;
      if (hasBias(name))
        all[`${layerPrefix(layer)}${name}.bias`] = { shape: [parameter.shape[0]], init: "zeros" };
    }
  }
  all["model.norm.weight"] = gain;
  if (!shape.tie_word_embeddings) all[HEAD] = table;
  return all;
}
