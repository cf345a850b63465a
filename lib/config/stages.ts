/** Sizes over the course of training. */
import { largest } from "../base/collections";
import type { ResolvedSettings } from "./resolve";
import type { ParsedSettings } from "./schema";

/** The settings during each stage of the curriculum, and then the run's own. */
export function stagesOf(settings: ResolvedSettings): ResolvedSettings[] {
  const changes = settings.curriculum.map((stage) =>
    Object.fromEntries(Object.entries(stage).filter(([, value]) => value !== undefined)),
  );
  return [...changes, {}].map((stage) => ({ ...settings, ...stage, curriculum: [] }));
}

export function totalSteps(settings: ParsedSettings): number {
  return settings.num_epochs * Math.ceil(settings.n_tasks / settings.batch_size);
}

/** The tokens of a prompt under the built-in strategies: an upper bound, or for words an estimate. */
export function longestPrompt(settings: ResolvedSettings): number {
  return Math.max(...stagesOf(settings).map(longestInStage));
}

function longestInStage(settings: ResolvedSettings): number {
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
