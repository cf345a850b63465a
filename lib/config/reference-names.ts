/** Translates the args.json of the papers' Python implementation into our settings. */
import { LabError, quote } from "../base/errors";
import { asNumber } from "./fields";
import { settingsSchema } from "./schema";
import { SPECIAL_TOKEN_NAMES, specialTokens } from "./tokens";

const RENAMED = {
  n_input_choices: "n_inputs",
  n_parent_choices: "n_parents",
  chain_length_choices: "chain_length",
  n_example_choices: "n_examples",
};

type Raw = Record<string, unknown>;

export function fromReferenceNames(given: Raw): Raw {
  const { ablation_fixed_H: pooled, reserved_token_ids: reserved, ...settings } = given;
  // The reference writes every setting, also those that its switches leave unused.
  const isFullDump = "reserved_token_ids" in given;
  const hasSpecialTokens = String(settings.prompt_strategy).endsWith("_special_token");

  for (const [theirs, ours] of Object.entries(RENAMED)) {
    if (!(theirs in settings)) continue;
    if (ours in settings) throw new LabError(`${theirs} and ${ours} are one setting; keep one.`);
    settings[ours] = settings[theirs];
    delete settings[theirs];
  }

  const derived = specialTokens(
    Number(asNumber(settings.vocab_size ?? settingsSchema.shape.vocab_size.parse(undefined))),
  );
  for (const name of SPECIAL_TOKEN_NAMES) {
    const key = `${name}_token_id`;
    for (const id of [settings[key], Object(reserved)[key]]) {
      if (hasSpecialTokens && id != null && asNumber(id) !== derived[name]) {
        throw new LabError(
          `${key} is ${quote(id)}; it follows from vocab_size and must be ${derived[name]}.`,
        );
      }
    }
    delete settings[key];
  }

  if (pooled != null && typeof pooled !== "boolean") {
    throw new LabError(`ablation_fixed_H is ${quote(pooled)}; it must be true or false.`);
  }
  if (pooled) settings.num_unique_H ??= 1;
  if (pooled === false && isFullDump) delete settings.num_unique_H;
  if (pooled === false && settings.num_unique_H != null) {
    throw new LabError(
      `ablation_fixed_H is false, which contradicts num_unique_H: ${quote(settings.num_unique_H)}.`,
    );
  }
  if (isFullDump && settings.prompt_strategy !== "hybrid_special_token") {
    delete settings.cot_example_prob_recipe_info;
    delete settings.cot_example_prob;
  }
  return settings;
}
