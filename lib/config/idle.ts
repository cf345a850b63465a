/** Settings that play no part in a run, and so are no part of its identity. */
import type { Args } from "./args";
import { FIXED_BIASES } from "./resolve";
import { SETTING_GROUPS, type Settings } from "./schema";
import { hasMarkers } from "./tokens";

const TOKENS_ONLY = [
  "vocab_size",
  "n_dims",
  "data_initializer_range",
  "activation",
  "H_num_layers",
  "num_unique_H",
  "token_offset",
];

export function idleSettings(args: Args): string[] {
  // Recomputing changes the memory that a step takes, and not its result.
  const always = [...Object.keys(SETTING_GROUPS.housekeeping), "recompute_activations"];
  // A registered function may read any setting.
  if (args.plugins().length > 0) return always;
  const isWords = args.task === "words";
  const isMarkov = args.dag_strategy === "markov";
  const idleIf: [boolean, string[]][] = [
    [true, ["plugin_settings"]],
    [true, isWords ? TOKENS_ONLY : ["word_length", "char_offset"]],
    [isWords && !args.ablation_fixed_dag && args.held_out_dags === 0, ["world_seed"]],
    [isMarkov, ["n_parents", "ablation_fixed_dag"]],
    [isMarkov || args.ablation_fixed_dag, ["held_out_dags"]],
    [args.prompt_strategy !== "hybrid_special_token", ["eval_cot_example_prob"]],
    [!hasMarkers(args), ["max_pred_tokens"]],
    [args.optimizer !== "muon", ["muon_momentum"]],
    [args.lora_rank === null, ["lora_alpha"]],
    [!args.compile, ["precision"]],
  ];
  return [...always, ...idleIf.flatMap(([isIdle, names]) => (isIdle ? names : []))];
}

/** Stored settings of format 1 may hold values that were ignored then, and are refused now. */
export function withoutUnheeded(stored: Settings): Settings {
  const settings = { ...stored };
  for (const name of FIXED_BIASES[String(stored.model_type)] ?? []) delete settings[name];
  const {
    prompt_strategy: strategy,
    cot_example_prob: share,
    cot_example_prob_recipe_info: recipe,
    curriculum,
  } = stored;
  const isMixed =
    strategy === undefined
      ? share != null || recipe != null || curriculum?.length
      : !/^(standard|cot)(_special_token)?$/i.test(strategy);
  if (!isMixed) delete settings.eval_cot_example_prob;
  return settings;
}
