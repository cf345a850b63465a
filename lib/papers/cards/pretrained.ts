/** Both papers' checks on pretrained language models. */
import type { Settings } from "../../config/schema";
import { MODES } from "../../evaluation/plan";
import { STAND_IN } from "../../files/shipped";
import type { Card, CardBody } from "../../sweeps/card";
import { ALPHA, ALPHAS, PAPER, THREE_SEEDS, WITH_AND_WITHOUT_COT } from "./scales";

const SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const QWENS = ["0.5B", "1.5B", "7B"].map((size) => `Qwen/Qwen2.5-${size}-Instruct`);

const TWINS = { pretrained: {}, random: { pretrained_weights: false } };
const SMOKE: Settings = { batch_size: 2, n_tasks: 4, n_eval_tasks: 2, max_pred_tokens: 4 };
const BRIEF_TUNING: Settings = { decay_fraction: 0.3, max_grad_norm: 1, keep_checkpoints: 1 };

/** The answer is the input letter moved on by one or by two, and only the context says which. */
const LETTERS: Settings = {
  word_length: 1,
  n_inputs: 1,
  n_parents: 1,
  chain_length: 2,
  n_examples: 4,
};

const dropping = (dropped: number[], count?: number): CardBody["evaluations"] => ({
  dropping: { modes: [...MODES], dropped, ...(count && { count }) },
});
const PAPER_DROPS = dropping([0, 10, 20, 30, 39]);

export const untunedWords: Card = {
  name: "untuned-words",
  description: "Instruct models on the word task, as they come",
  kind: "untuned",
  settings: { task: "words", prompt_strategy: "cot" },
  evaluations: dropping([0]),
  scales: {
    smoke: {
      settings: { ...SMOKE, pretrained_model: STAND_IN },
      arms: { letters: LETTERS },
      seeds: [1],
    },
    laptop: {
      settings: { pretrained_model: SMALL },
      arms: {
        "the papers' words": { n_eval_tasks: 6, max_pred_tokens: 60 },
        letters: { ...LETTERS, n_eval_tasks: 32, max_pred_tokens: 30 },
      },
      seeds: THREE_SEEDS,
    },
    paper: {
      arms: Object.fromEntries(
        QWENS.map((name) => [name.split("/")[1], { pretrained_model: name }]),
      ),
      seeds: [42],
    },
  },
};

export const recipeWords: Card = {
  name: "recipe-words",
  description: "Instruct models fine-tuned on words under the CoT-Recipe",
  settings: { task: "words" },
  scales: {
    smoke: {
      settings: { ...LETTERS, ...SMOKE, lora_rank: 2 },
      grid: { pretrained_model: [STAND_IN], [ALPHA]: [2] },
      seeds: [1],
      evaluations: dropping([0, 3]),
    },
    laptop: {
      settings: {
        ...LETTERS,
        ...BRIEF_TUNING,
        lora_rank: 16,
        lora_alpha: 32,
        lr: 1e-3,
        warmup_steps: 5,
        batch_size: 2,
        n_tasks: 160,
        n_eval_tasks: 4,
        max_pred_tokens: 20,
        log_every_n_steps: 10,
      },
      grid: { pretrained_model: [SMALL], [ALPHA]: [0, 2, Infinity] },
      seeds: THREE_SEEDS,
      evaluations: dropping([0, 2, 3], 32),
    },
    paper: {
      settings: PAPER,
      grid: { pretrained_model: QWENS, [ALPHA]: ALPHAS },
      seeds: [42],
      evaluations: PAPER_DROPS,
    },
  },
};

/** With one input and endless processors, an answer can only be looked up in the context. */
const LOOK_UP: Settings = { vocab_size: 10, n_dims: 4, n_inputs: 1, n_parents: 1, n_examples: 16 };

const TUNING_ON_TOKENS: Settings = {
  ...LOOK_UP,
  ...BRIEF_TUNING,
  pretrained_model: SMALL,
  lr: 2e-4,
  warmup_steps: 3,
  batch_size: 4,
  n_tasks: 240,
  n_eval_tasks: 48,
  eval_on_start: true,
  log_every_n_steps: 10,
  eval_every_n_steps: 10,
};

export const pretraining: Card = {
  name: "pretraining",
  description: "A pretrained model against its random twin, on tokens",
  arms: TWINS,
  grid: { prompt_strategy: WITH_AND_WITHOUT_COT },
  scales: {
    smoke: {
      settings: { ...LOOK_UP, ...SMOKE, pretrained_model: STAND_IN, token_offset: 100 },
      seeds: [1],
    },
    // The claim's test was shaped on seeds 1 to 5, so they cannot judge it.
    laptop: { settings: TUNING_ON_TOKENS, seeds: [6, 7, 8, 9, 10] },
    paper: {
      settings: { ...PAPER, pretrained_model: "meta-llama/Llama-3.2-1B", eval_on_start: true },
      seeds: [42],
    },
  },
};

export const attentionSparsity: Card = {
  name: "attention-sparsity",
  description: "A pretrained model's attention on a worked sum, and its random twin's",
  kind: "attention",
  arms: TWINS,
  seeds: [1],
  scales: {
    smoke: { settings: { pretrained_model: STAND_IN } },
    laptop: { settings: { pretrained_model: SMALL } },
    paper: { settings: { pretrained_model: "meta-llama/Llama-3.2-1B-Instruct" } },
  },
};
