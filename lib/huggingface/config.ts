/** Reads a config.json as transformers does. Whatever it leaves out has transformers' default, never ours. */
import { LabError, quote } from "../base/errors";
import { checkedShape, SHAPE_SETTINGS, type ModelShape } from "../config/model-shape";
import { FIXED_BIASES } from "../config/resolve";
import type { Settings } from "../config/schema";
import { yarnFactor } from "../models/rope";

type Config = Record<string, unknown>;

const SHARED_DEFAULTS = {
  hidden_size: 4096,
  num_hidden_layers: 32,
  num_attention_heads: 32,
  rms_norm_eps: 1e-6,
  initializer_range: 0.02,
  tie_word_embeddings: false,
};
const QWEN = {
  vocab_size: 151_936,
  intermediate_size: 22_016,
  max_position_embeddings: 32_768,
  num_key_value_heads: 32,
};
const DEFAULTS: Record<string, Config> = {
  llama: { vocab_size: 32_000, intermediate_size: 11_008, max_position_embeddings: 2048 },
  qwen2: QWEN,
  qwen3: { ...QWEN, head_dim: 128 },
};
const LONGEST_CONTEXT = 2e6;

function refusal(name: string, value: unknown, allowed: string): LabError {
  return new LabError(`${name} is ${quote(value)}; it must be ${allowed}.`);
}

function hasSlidingWindow(config: Config): boolean {
  const { use_sliding_window, sliding_window = 4096, max_window_layers = 28, layer_types } = config;
  if (config.model_type === "llama" || !use_sliding_window || sliding_window === null) return false;
  if (Number(sliding_window) >= Number(config.max_position_embeddings)) return false;
  return Array.isArray(layer_types)
    ? layer_types.includes("sliding_attention")
    : Number(max_window_layers) < Number(config.num_hidden_layers);
}

function ropeSettings(config: Config): Pick<Settings, "rope_theta" | "rope_scaling"> {
  // transformers 5 moved rope_theta and rope_scaling into rope_parameters, and still reads the old names.
  const hasOldName = Object.keys(config.rope_scaling ?? {}).length > 0;
  const rope = Object(hasOldName ? config.rope_scaling : config.rope_parameters);
  const { rope_theta = config.rope_theta ?? 10_000, type = "default", rope_type = type } = rope;
  if (rope_type === "default") return { rope_theta, rope_scaling: null };
  const share = config.partial_rotary_factor ?? rope.partial_rotary_factor ?? 1;
  if (share !== 1) throw refusal("partial_rotary_factor", share, "1");
  // Dynamic scaling starts only past max_position_embeddings, where prompts are refused.
  if (rope_type === "dynamic") return { rope_theta, rope_scaling: null };

  const needed = (name: string): number => {
    if (typeof rope[name] === "number") return rope[name];
    throw refusal(`${name} of the rope scaling`, rope[name], "a number");
  };
  const original_max_position_embeddings =
    config.original_max_position_embeddings ??
    rope.original_max_position_embeddings ??
    config.max_position_embeddings;
  const scalings: Record<string, () => object> = {
    linear: () => ({ factor: needed("factor") }),
    llama3: () => ({
      factor: needed("factor"),
      low_freq_factor: needed("low_freq_factor"),
      high_freq_factor: needed("high_freq_factor"),
      original_max_position_embeddings,
    }),
    yarn() {
      const { mscale, mscale_all_dim, beta_fast, beta_slow, truncate } = rope;
      const factor =
        rope.factor === null
          ? Number(config.max_position_embeddings) / original_max_position_embeddings
          : needed("factor");
      const ratio =
        mscale && mscale_all_dim
          ? yarnFactor(factor, mscale) / yarnFactor(factor, mscale_all_dim)
          : undefined;
      const optional = { attention_factor: rope.attention_factor ?? ratio, beta_fast, beta_slow };
      return {
        factor,
        original_max_position_embeddings,
        ...Object.fromEntries(Object.entries(optional).filter(([, value]) => value)),
        ...(truncate !== undefined && { truncate: Boolean(truncate) }),
      };
    },
  };
  if (!Object.hasOwn(scalings, rope_type))
    throw refusal("rope_type", rope_type, "default, linear, dynamic, llama3 or yarn");
  return { rope_theta, rope_scaling: { rope_type, ...scalings[rope_type]() } };
}

export function shapeOfConfig(given: Config): ModelShape {
  const type = String(given.model_type);
  if (!Object.hasOwn(DEFAULTS, type))
    throw refusal("model_type", given.model_type, "llama, qwen2 or qwen3");
  const config: Config = { ...SHARED_DEFAULTS, ...DEFAULTS[type], ...given };
  if (!["silu", "swish"].includes(String(config.hidden_act ?? "silu")))
    throw refusal("hidden_act", config.hidden_act, "silu");
  if (hasSlidingWindow(config)) throw refusal("use_sliding_window", true, "false");
  if (config.quantization_config)
    throw refusal("quantization_config", config.quantization_config, "left out");
  if (config.is_causal === false) throw refusal("is_causal", false, "true");

  const read = SHAPE_SETTINGS.filter(
    (name) => config[name] != null && !FIXED_BIASES[type]?.some((fixed) => fixed === name),
  );
  return checkedShape({
    ...Object.fromEntries(read.map((name) => [name, config[name]])),
    ...ropeSettings(config),
    max_position_embeddings: Math.min(Number(config.max_position_embeddings), LONGEST_CONTEXT),
  });
}
