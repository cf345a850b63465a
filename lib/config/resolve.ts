/** Fills in the settings that follow from others, and refuses those that contradict each other. */
import { didYouMean, LabError, quote } from "../base/errors";
import { toJson } from "../base/stored";
import { checkPluginName, registeredPlugin, type PluginKind, type Plugins } from "./plugins";
import {
  recipeSchema,
  SETTING_GROUPS,
  settingsSchema,
  type ParsedSettings,
  type Settings,
} from "./schema";
import { longestPrompt, stagesOf, totalSteps } from "./stages";
import { ordinaryCount, SPECIAL_TOKEN_NAMES } from "./tokens";

type Derived =
  | "world_seed"
  | "prompt_strategy"
  | "enable_cot"
  | "enable_special_tokens"
  | "num_key_value_heads"
  | "head_dim";
export type ResolvedSettings = ParsedSettings & Required<Pick<ParsedSettings, Derived>>;

const HYBRID = "hybrid_special_token";

export function resolveSettings(
  parsed: ParsedSettings,
  given: Settings,
  pinned?: Plugins,
): ResolvedSettings {
  const settings = {
    ...parsed,
    world_seed: parsed.world_seed ?? parsed.seed,
    ...resolveFraming(parsed, pinned),
    ...resolveHeads(parsed, given),
  };
  for (const [kind, name] of pluginNames(settings)) {
    checkPluginName(kind, name, kind === "recipe" ? "cot_example_prob_recipe_info.type" : kind);
  }
  for (const stage of stagesOf(settings)) checkSizes(stage);
  checkCurriculum(settings);
  checkBiases(settings);
  checkRecipe(settings);
  if (settings.recompute_activations && registeredPlugin("model_type", settings.model_type))
    throw new LabError("recompute_activations works for the built-in models only.");
  checkPretrained(settings);
  return settings;
}

/** The group of settings that does not apply: a pretrained model's shape is its own, and only it has adapters. */
export function otherGroup({ pretrained_model }: ParsedSettings): string[] {
  return Object.keys(SETTING_GROUPS[pretrained_model === null ? "pretrained" : "model"]);
}

function checkPretrained(settings: ResolvedSettings): void {
  const parsed = settingsSchema.parse({});
  const defaults = { ...parsed, ...resolveHeads(parsed, {}) };
  const names = otherGroup(settings) as (keyof ParsedSettings)[];
  const changed = names.find((name) => toJson(settings[name]) !== toJson(defaults[name]));
  if (changed === undefined) return;
  throw new LabError(
    settings.pretrained_model === null
      ? `${changed} has no effect without pretrained_model.`
      : `${changed} cannot be set: pretrained_model ${quote(settings.pretrained_model)} decides it.`,
  );
}

export function pluginNames(settings: ResolvedSettings): [PluginKind, string][] {
  const kinds = ["dag_strategy", "processor", "prompt_strategy", "model_type"] as const;
  const names = kinds.map((kind): [PluginKind, string] => [kind, settings[kind]]);
  const recipe = settings.cot_example_prob_recipe_info;
  return recipe ? [...names, ["recipe", recipe.type]] : names;
}

function resolveFraming(
  parsed: ParsedSettings,
  pinned?: Plugins,
): Pick<ResolvedSettings, "prompt_strategy" | "enable_cot" | "enable_special_tokens"> {
  const [first, secondMix] = (["cot_example_prob", "cot_example_prob_recipe_info"] as const).filter(
    (name) => parsed[name] !== null,
  );
  if (secondMix) throw new LabError(`${first} and ${secondMix} are both set; keep one.`);
  const isStaged = parsed.curriculum.some((stage) => stage.cot_example_prob !== undefined);
  const mix = first ?? (isStaged ? "The curriculum's cot_example_prob" : undefined);

  const implied =
    (parsed.enable_cot ? "cot" : "standard") +
    (parsed.enable_special_tokens ? "_special_token" : "");
  const strategy = parsed.prompt_strategy ?? (mix ? HYBRID : implied);
  checkPluginName("prompt_strategy", strategy);
  const own = registeredPlugin("prompt_strategy", strategy, pinned)?.record;
  const traits = {
    enable_cot: own ? (parsed.enable_cot ?? true) : !strategy.startsWith("standard"),
    enable_special_tokens: own ? own.special_tokens === true : strategy.endsWith("_special_token"),
  };
  for (const name of ["enable_cot", "enable_special_tokens"] as const) {
    if ((parsed[name] ?? traits[name]) !== traits[name]) {
      throw new LabError(
        `${name} is ${parsed[name]}, which contradicts prompt_strategy ${quote(strategy)}.`,
      );
    }
  }
  const tossesCoins = own ? traits.enable_cot : strategy === HYBRID;
  const isEvaluationMixed = ![1, Number(traits.enable_cot)].includes(parsed.eval_cot_example_prob);
  const unheeded = mix ?? (isEvaluationMixed && "eval_cot_example_prob");
  if (unheeded && !tossesCoins) {
    throw new LabError(
      `${unheeded} has no effect with prompt_strategy ${quote(strategy)}; it needs "${HYBRID}".`,
    );
  }
  return { prompt_strategy: strategy, ...traits };
}

export function resolveHeads(
  parsed: Pick<ParsedSettings, keyof typeof SETTING_GROUPS.model>,
  given: Settings,
): Pick<ResolvedSettings, "num_key_value_heads" | "head_dim"> {
  const heads = parsed.num_attention_heads;
  const keyHeads =
    parsed.num_key_value_heads ?? (given.num_attention_heads === undefined ? 8 : heads);
  const headDim = parsed.head_dim ?? parsed.hidden_size / heads;
  if (heads % keyHeads !== 0) {
    throw new LabError(
      `num_key_value_heads is ${keyHeads}; it must divide num_attention_heads, ${heads}.`,
    );
  }
  if (headDim % 2 !== 0) {
    throw new LabError(
      parsed.head_dim
        ? `head_dim is ${headDim}; it must be even.`
        : `hidden_size is ${parsed.hidden_size}; it must be a multiple of ${2 * heads}, twice num_attention_heads.`,
    );
  }
  return { num_key_value_heads: keyHeads, head_dim: headDim };
}

function checkCurriculum(settings: ResolvedSettings): void {
  const staged = settings.curriculum.reduce((count, { steps }) => count + steps, 0);
  if (staged > 0 && settings.num_epochs > 1)
    throw new LabError("A curriculum needs num_epochs 1: a second pass would begin it again.");
  if (staged > totalSteps(settings))
    throw new LabError(
      `The curriculum has ${staged} steps, but n_tasks and batch_size give only ${totalSteps(settings)}.`,
    );
}

/** The biases that a built-in model_type decides for itself. */
export const FIXED_BIASES: Record<string, ("attention_bias" | "mlp_bias")[]> = {
  qwen2: ["attention_bias", "mlp_bias"],
  qwen3: ["mlp_bias"],
};

function checkBiases(settings: ResolvedSettings): void {
  const name = FIXED_BIASES[settings.model_type]?.find((each) => settings[each]);
  if (name)
    throw new LabError(`${name} has no effect with model_type ${quote(settings.model_type)}.`);
}

function checkSizes(settings: ResolvedSettings): void {
  const { n_inputs: inputs, n_parents: parents } = settings;
  const areSingle = typeof inputs === "number" && typeof parents === "number";
  if (areSingle && parents > inputs && settings.dag_strategy !== "markov") {
    throw new LabError(`n_parents is ${parents}; it must be at most n_inputs, ${inputs}.`);
  }
  if (ordinaryCount(settings) < 2) {
    throw new LabError(
      `vocab_size is ${settings.vocab_size}; with special tokens it must be at least ${SPECIAL_TOKEN_NAMES.length + 2}.`,
    );
  }
  if (settings.task === "tokens" && longestPrompt(settings) > settings.max_position_embeddings) {
    throw new LabError(
      `n_examples, n_inputs and chain_length give prompts of ${longestPrompt(settings)} tokens; max_position_embeddings allows ${settings.max_position_embeddings}.`,
    );
  }
}

/** A registered recipe may have keys of its own; the power law may not. */
function checkRecipe({ cot_example_prob_recipe_info: recipe }: ResolvedSettings): void {
  if (recipe?.type !== "power_law") return;
  const known = Object.keys(recipeSchema.shape);
  const unknown = Object.keys(recipe).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new LabError(
      `Unknown setting "cot_example_prob_recipe_info.${unknown}".${didYouMean(unknown, known)}`,
    );
  }
}
