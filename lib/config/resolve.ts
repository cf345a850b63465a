/** Fills in the settings that follow from others, and refuses those that contradict each other. */
import { largest } from "../base/collections";
import { didYouMean, LabError, quote } from "../base/errors";
import { toJson } from "../base/stored";
import { checkPluginName, pluginRecord, type PluginKind } from "./plugins";
import {
  recipeSchema,
  SETTING_GROUPS,
  settingsSchema,
  type ParsedSettings,
  type Settings,
} from "./schema";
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

export function resolveSettings(parsed: ParsedSettings, given: Settings): ResolvedSettings {
  const settings = {
    ...parsed,
    world_seed: parsed.world_seed ?? parsed.seed,
    ...resolveFraming(parsed),
    ...resolveHeads(parsed, given),
  };
  for (const [kind, name] of pluginNames(settings)) {
    checkPluginName(kind, name, kind === "recipe" ? "cot_example_prob_recipe_info.type" : kind);
  }
  checkSizes(settings);
  checkRecipe(settings);
  checkPretrained(settings);
  return settings;
}

/** The settings that play no part: a pretrained model's shape is its own, and only it has adapters. */
export function idleSettings({ pretrained_model }: ParsedSettings): string[] {
  return Object.keys(SETTING_GROUPS[pretrained_model === null ? "pretrained" : "model"]);
}

function checkPretrained(settings: ResolvedSettings): void {
  const parsed = settingsSchema.parse({});
  const defaults = { ...parsed, ...resolveHeads(parsed, {}) };
  const names = idleSettings(settings) as (keyof ParsedSettings)[];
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
): Pick<ResolvedSettings, "prompt_strategy" | "enable_cot" | "enable_special_tokens"> {
  const [mix, secondMix] = (["cot_example_prob", "cot_example_prob_recipe_info"] as const).filter(
    (name) => parsed[name] !== null,
  );
  if (secondMix) throw new LabError(`${mix} and ${secondMix} are both set; keep one.`);

  const implied =
    (parsed.enable_cot ? "cot" : "standard") +
    (parsed.enable_special_tokens ? "_special_token" : "");
  const strategy = parsed.prompt_strategy ?? (mix ? HYBRID : implied);
  checkPluginName("prompt_strategy", strategy);
  const own = pluginRecord("prompt_strategy", strategy);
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
  if (mix && !own && strategy !== HYBRID) {
    throw new LabError(
      `${mix} has no effect with prompt_strategy ${quote(strategy)}; it needs "${HYBRID}".`,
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

/** The tokens of a prompt under the built-in strategies: an upper bound, or for words an estimate. */
export function longestPrompt(settings: ResolvedSettings): number {
  const [inputs, chain, examples] = [
    settings.n_inputs,
    settings.chain_length,
    settings.n_examples,
  ].map(largest);
  const plain = inputs + (settings.enable_cot ? chain : 1);
  if (settings.task === "words")
    return 60 + examples * (28 + plain * (3 + Math.ceil(settings.word_length / 2)));
  if (!settings.enable_special_tokens) return examples * plain;
  return 1 + examples * (plain + (settings.enable_cot ? 7 : 5));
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
