/** What the cards' three scales share. Whatever the paper scale does not list is a default of Args. */
import type { Settings } from "../../config/schema";

export const THREE_SEEDS = [1, 2, 3];
export const FIVE_SEEDS = [1, 2, 3, 4, 5];

export const PAPER_DEPTHS = [4, 8, 12];
export const ALPHA = "cot_example_prob_recipe_info.alpha";
export const ALPHAS = [0, 0.5, 1, 2, Infinity];
export const WITH_AND_WITHOUT_COT = ["cot", "standard"];

/** A model that a laptop core trains at about 10 ms a step, and the optimizer that it learns best with. */
const SMALL_MODEL: Settings = {
  num_hidden_layers: 3,
  hidden_size: 32,
  intermediate_size: 64,
  num_attention_heads: 4,
  rope_theta: 100,
  rope_scaling: null,
  initializer_range: 0.1,
  optimizer: "muon",
  lr: 5e-3,
  adam_beta2: 0.99,
  weight_decay: 0.1,
  max_grad_norm: 1,
  warmup_steps: 100,
  decay_fraction: 0.2,
  batch_size: 16,
  micro_batch_tokens: 1600,
  n_eval_tasks: 500,
  keep_checkpoints: 1,
};

/** The small model, trained for `steps` steps and evaluated ten times on the way. */
export function laptop(steps: number, settings: Settings): Settings {
  const merged = { ...SMALL_MODEL, ...settings };
  return {
    ...merged,
    n_tasks: steps * merged.batch_size!,
    log_every_n_steps: steps / 10,
    eval_every_n_steps: steps / 10,
  };
}

/** A few steps of a tiny model on the same task, to prove that a card runs. */
export function smoke(settings: Settings): Settings {
  const tiny = {
    num_hidden_layers: 1,
    hidden_size: 8,
    intermediate_size: 8,
    num_attention_heads: 2,
    max_pred_tokens: 4,
  };
  return {
    ...settings,
    ...tiny,
    batch_size: 4,
    n_tasks: 16,
    n_eval_tasks: 8,
    log_every_n_steps: 2,
    eval_every_n_steps: 2,
  };
}

/** A checkpoint of the papers' models is 3 to 9 GB. */
export const PAPER: Settings = { keep_checkpoints: 2 };

/** A Llama of about 130,000 parameters, trained for `steps` steps and evaluated from step 0 on. */
export function recorded(steps: number, interval: number, settings: Settings): Settings {
  const model = { hidden_size: 64, attention_bias: true, initializer_range: 0.06 };
  return {
    ...laptop(steps, { ...model, n_eval_tasks: 1000, eval_on_start: true, ...settings }),
    log_every_n_steps: interval,
    eval_every_n_steps: interval,
  };
}

/** The authors' cards evaluate and save at the same interval. */
export function paperEvery(steps: number): Settings {
  return { ...PAPER, eval_every_n_steps: steps, checkpoint_every_n_steps: steps };
}
