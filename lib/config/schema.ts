/** Every setting: its type, limits, default and line in docs/settings.md. */
import { z } from "zod";
import {
  belowOne,
  choice,
  flag,
  nameOr,
  nonNegative,
  number,
  ownValue,
  positive,
  probability,
  text,
  trimmedText,
  whole,
  wholeOrList,
  type Field,
} from "./fields";
import { BUILT_IN } from "./plugins";

export const ACTIVATIONS = ["leaky_relu", "relu", "silu", "identity"] as const;
export const ANALYSES = ["subspace_similarity", "attention_precision"] as const;

const seed = whole(0, 2 ** 32 - 1);
const steps = (min: number): Field<number> => whole(min, 1e12);

const data = {
  task: choice(["tokens", "words"])
    .default("tokens")
    .describe("Abstract tokens, or words in a chat."),
  seed: seed.default(42).describe("Seeds the prompts and the initial weights."),
  world_seed: seed.optional().describe("Seeds E, the pool and the fixed DAG. Default: `seed`."),
  vocab_size: whole(2, 2 ** 18)
    .default(1024)
    .describe("V: token ids, special tokens included."),
  n_dims: whole(1, 256).default(10).describe("d: width of the hidden embedding table E."),
  data_initializer_range: positive.default(1).describe("Standard deviation of the entries of E."),
  n_inputs: wholeOrList(1, 256).default(4).describe("N: input tokens per example."),
  n_parents: wholeOrList(1, 256).default(4).describe("M: parents of each chain token. Words: 2."),
  chain_length: wholeOrList(1, 256)
    .default(2)
    .describe("C: chain tokens per example; the last is the answer. Words: 3."),
  n_examples: wholeOrList(1, 4096)
    .default(40)
    .describe("K: examples per prompt, the query included."),
  dag_strategy: nameOr(BUILT_IN.dag_strategy)
    .default("random")
    .describe("`random`, `markov` (which ignores M) or a registered name."),
  ablation_fixed_dag: flag
    .default(false)
    .describe("One DAG for all prompts of the same N, M and C."),
  held_out_dags: belowOne
    .default(0)
    .describe(
      'Share of the DAGs that are kept out of training, for evaluation with `dags: "unseen"`.',
    ),
  processor: nameOr(BUILT_IN.processor).default("mlp").describe("H: `mlp` or a registered name."),
  activation: choice(ACTIVATIONS).default("leaky_relu").describe("σ. The leaky slope is 0.5."),
  H_num_layers: whole(1, 16).default(1).describe("l: layers of a processor."),
  num_unique_H: whole(1, 1e9)
    .nullable()
    .default(null)
    .describe("Size of the pool of processors; null draws new ones for each prompt."),
  n_tasks: whole(1, 1e12).default(3_200_000).describe("Training prompts. Words: 1,000."),
  n_eval_tasks: whole(1, 1e7).default(10_000).describe("Evaluation prompts."),
  word_length: whole(1, 256).default(8).describe("Letters of an input word."),
  char_offset: whole(0, 1000).default(1).describe("How far a chain word shifts each letter."),
  plugin_settings: z.record(z.string(), ownValue, "a mapping").default({}).meta({
    allowed: "a mapping",
    description: "Values of your own, for registered functions to read.",
  }),
};

export const recipeSchema = z
  .object(
    {
      type: nameOr(BUILT_IN.recipe).default("power_law"),
      initial_prob: probability.default(0),
      final_prob: probability.default(1),
      alpha: number("a number, 0 or more, or Infinity", (value) => value >= 0).default(1),
      scale: nonNegative.default(1),
    },
    "a mapping such as {type: power_law, alpha: 2}",
  )
  .catchall(ownValue);

const framing = {
  prompt_strategy: nameOr(BUILT_IN.prompt_strategy)
    .optional()
    .describe(
      "`standard`, `cot`, `standard_special_token`, `cot_special_token`, `hybrid_special_token` or a registered name. Default: `standard`, or the one that the next four settings imply.",
    ),
  enable_cot: flag.optional().describe("Follows from the strategy; if given, it must agree."),
  enable_special_tokens: flag
    .optional()
    .describe("Follows from the strategy; if given, it must agree."),
  cot_example_prob: probability
    .nullable()
    .default(null)
    .describe(
      "Chance that an example of a hybrid training prompt shows its chain; 0.5 if there is no recipe either.",
    ),
  cot_example_prob_recipe_info: recipeSchema.nullable().default(null).meta({
    allowed: "a mapping",
    description:
      "The CoT-Recipe: `type` (power_law), `alpha` (1), `initial_prob` (0), `final_prob` (1), `scale` (1).",
  }),
  eval_cot_example_prob: probability
    .default(1)
    .describe("The same chance in hybrid evaluation prompts, whatever the training mix."),
};

const ropeScaling = z.strictObject(
  {
    rope_type: choice(["llama3", "yarn", "linear", "default"]),
    factor: positive.default(1),
    low_freq_factor: positive.default(1),
    high_freq_factor: positive.default(4),
    original_max_position_embeddings: whole(1, 1e9).default(1000),
    beta_fast: positive.optional(),
    beta_slow: positive.optional(),
    attention_factor: positive.optional(),
    truncate: flag.optional(),
  },
  "a mapping such as {rope_type: llama3, factor: 8}",
);

const model = {
  model_type: nameOr(BUILT_IN.model_type)
    .default("llama")
    .describe(
      "`llama`, `qwen2` (biases on queries, keys and values), `qwen3` (normed queries and keys) or a registered family.",
    ),
  num_hidden_layers: whole(1, 256).default(4).describe("Transformer blocks."),
  hidden_size: whole(2, 65_536).default(2048).describe("Width of the residual stream."),
  intermediate_size: whole(1, 262_144).default(8192).describe("Width of the MLP."),
  num_attention_heads: whole(1, 1024).default(32).describe("Query heads."),
  num_key_value_heads: whole(1, 1024)
    .optional()
    .describe("Default: `num_attention_heads` if you set that, otherwise 8."),
  head_dim: whole(2, 4096).optional().describe("Default: `hidden_size / num_attention_heads`."),
  rope_theta: positive.default(500_000).describe("Base of the rotary frequencies."),
  rope_scaling: ropeScaling.nullable().prefault({ rope_type: "llama3" }).meta({
    allowed: "a mapping",
    description: "As in Hugging Face; `rope_type` is llama3, yarn, linear or default.",
  }),
  max_position_embeddings: whole(1, 2e6).default(131_072).describe("Longest prompt allowed."),
  rms_norm_eps: positive.default(1e-6).describe("Added to the mean square in RMSNorm."),
  attention_bias: flag.default(false).describe("Biases on attention's four projections."),
  mlp_bias: flag.default(false).describe("Biases on the MLP's three projections."),
  tie_word_embeddings: flag.default(true).describe("The output head is the embedding table."),
  initializer_range: positive.default(0.02).describe("Standard deviation of the initial weights."),
};

const pretrained = {
  pretrained_model: trimmedText
    .nullable()
    .default(null)
    .describe(
      "A Llama, Qwen2 or Qwen3: a folder, or a hub name with an optional `@revision`. It decides all model settings.",
    ),
  pretrained_weights: flag
    .default(true)
    .describe(
      "False gives its random twin: the same shape and tokenizer, with the seed's weights.",
    ),
  token_offset: whole(0, 2 ** 18)
    .default(1000)
    .describe("Added to the token task's ids, to move them into a pretrained vocabulary."),
  lora_rank: whole(1, 4096)
    .nullable()
    .default(null)
    .describe("Trains LoRA adapters on every matrix of the blocks. Null trains all weights."),
  lora_alpha: positive.default(16).describe("An adapter counts `lora_alpha / lora_rank` times."),
};

const stage = z.strictObject(
  {
    steps: steps(1),
    n_inputs: wholeOrList(1, 256).optional(),
    n_parents: wholeOrList(1, 256).optional(),
    chain_length: wholeOrList(1, 256).optional(),
    n_examples: wholeOrList(1, 4096).optional(),
    cot_example_prob: probability.optional(),
  },
  "a stage such as {steps: 500, chain_length: 1}",
);

const training = {
  init_from: trimmedText
    .nullable()
    .default(null)
    .describe(
      "A run or checkpoint folder, which gives its weights, its architecture and, unless `world_seed` is set, its world.",
    ),
  curriculum: z.array(stage, "a list of stages").default([]).meta({
    allowed: "a list of stages",
    description:
      "[Stages](training.md#staged-training) that come first, in order. Each has `steps`, and any of N, M, C, K and `cot_example_prob`.",
  }),
  batch_size: whole(1, 65_536).default(64).describe("Prompts per step."),
  num_epochs: whole(1, 1e6).default(1).describe("Passes over the training prompts."),
  optimizer: choice(["adamw", "muon"])
    .default("adamw")
    .describe("`muon` puts Muon on the blocks' matrices and Adam, without decay, on the rest."),
  lr: positive.default(5e-5).describe("Peak learning rate."),
  adam_beta1: belowOne.default(0.9).describe("Decay of Adam's first moment."),
  adam_beta2: belowOne.default(0.999).describe("Decay of Adam's second moment."),
  adam_epsilon: positive.default(1e-8).describe("Added to Adam's denominator."),
  muon_momentum: belowOne.default(0.95).describe("Muon's Nesterov momentum."),
  weight_decay: nonNegative.default(0.01).describe("Decoupled weight decay."),
  warmup_steps: steps(0).default(0).describe("Steps of linear warm-up."),
  decay_fraction: probability
    .default(0)
    .describe("Last share of the steps, over which the rate falls linearly to 0."),
  max_grad_norm: positive.nullable().default(null).describe("Clips the gradient to this norm."),
  precision: choice(["float32", "bfloat16"])
    .default("float32")
    .describe(
      "Of the matrix products in a compiled forward and backward pass. Weights stay float32.",
    ),
  micro_batch_tokens: whole(1, 1e9)
    .nullable()
    .default(null)
    .describe(
      "Tokens per forward pass; gradients accumulate over the batch. Null suits the device.",
    ),
  recompute_activations: flag
    .nullable()
    .default(null)
    .describe(
      "Saves memory by running each block again in the backward pass. Null does so if the run would not fit otherwise.",
    ),
  compile: flag.default(true).describe("False runs each operation eagerly, for debugging."),
};

const evaluation = {
  log_every_n_steps: steps(1).default(100).describe("How often the mean training loss is logged."),
  eval_every_n_steps: steps(1)
    .default(500)
    .describe("How often the model is evaluated. The last step always is."),
  eval_on_start: flag.default(false).describe("Also evaluates before the first step, as step 0."),
  temperature: nonNegative.default(0).describe("0 is greedy."),
  max_pred_tokens: whole(1, 65_536)
    .default(100)
    .describe("Longest reply, with special tokens or words. The true reply always has room."),
  log_unseen: z
    .array(choice(["processors", "dags"]), "a list")
    .default([])
    .meta({
      allowed: "a list of processors, dags",
      description: "Each evaluation is repeated with these [unseen](evaluation.md#novel-tasks).",
    }),
  log_analyses: z
    .array(choice(ANALYSES), "a list")
    .default([])
    .meta({
      allowed: `a list of ${ANALYSES.join(", ")}`,
      description: "Logged with each evaluation.",
    }),
};

/** These never change a result, so they are no part of a run's identity. */
const housekeeping = {
  checkpoint_every_n_steps: steps(1).default(500).describe("How often a checkpoint is written."),
  keep_checkpoints: steps(1)
    .nullable()
    .default(null)
    .describe("How many of the newest to keep; null keeps all."),
  output_base_dir: text.optional().describe("The run store. Default: `COT_ICL_STORE`, or `runs`."),
  metric_logger: choice(["stdout", "mlflow"])
    .default("stdout")
    .describe("`mlflow` also sends the run to an [MLflow server](mlflow.md)."),
};

export const SETTING_GROUPS = {
  data,
  framing,
  model,
  pretrained,
  training,
  evaluation,
  housekeeping,
};

export const settingsSchema = z.strictObject(
  { ...data, ...framing, ...model, ...pretrained, ...training, ...evaluation, ...housekeeping },
  "a mapping of settings",
);

/** Settings as a user gives them: all optional. */
export type Settings = z.input<typeof settingsSchema> & {};
export type ParsedSettings = z.output<typeof settingsSchema>;
export type RecipeInfo = z.output<typeof recipeSchema>;
export type Activation = (typeof ACTIVATIONS)[number];

export const WORD_DEFAULTS: Settings = { n_parents: 2, chain_length: 3, n_tasks: 1000 };
