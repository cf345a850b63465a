/** A model as a Hugging Face folder: config.json and model.safetensors. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Args } from "../config/args";
import { LabError } from "../config/errors";
import { readMapping } from "../files/read-mapping";
import type { Settings } from "../config/schema";
import { toJson, versioned, withoutVersion } from "../config/stored";
import { specialTokens } from "../config/tokens";
import { LLAMA_SETTINGS } from "./llama";
import { Model } from "./model";
import { readSafetensors, writeSafetensors } from "./safetensors";

export const WEIGHTS_FILE = "model.safetensors";

export function saveModel(model: Model, folder: string): void {
  const { args, architecture } = model;
  const { bos, eos, pad } = specialTokens(args.vocab_size);
  // Left out, Hugging Face would take ordinary ids 1 and 2 for <bos> and <eos>.
  const marker = (id: number): number | null => (args.enable_special_tokens ? id : null);
  const config = {
    ...architecture.config,
    bos_token_id: marker(bos),
    eos_token_id: marker(eos),
    pad_token_id: marker(pad),
    torch_dtype: "float32",
    // With these the folder alone is enough to rebuild the world that the model was trained in.
    cot_icl_lab: args.given(),
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config.json"), `${toJson(versioned(config), 2)}\n`);
  writeSafetensors(join(folder, WEIGHTS_FILE), model.weights());
}

/** Loads a folder that this lab saved, or a Llama that transformers saved, with `changes` to its settings. */
export function loadModel(folder: string, changes: Settings = {}): Model {
  const path = join(folder, "config.json");
  const config = withoutVersion(readMapping(path), path);
  const args = new Args({
    ...((config.cot_icl_lab as Settings) ?? foreignSettings(config, path)),
    ...changes,
  });
  const weights = readSafetensors(join(folder, WEIGHTS_FILE));
  return new Model(args).setWeights(weights);
}

function foreignSettings(config: Record<string, unknown>, path: string): Settings {
  if (config.attention_bias || config.mlp_bias || (config.hidden_act ?? "silu") !== "silu") {
    throw new LabError(
      `${path} has biases or an activation other than silu, which this lab's Llama does not.`,
    );
  }
  // transformers 5 moved rope_theta and rope_scaling into rope_parameters.
  const { rope_theta = config.rope_theta ?? 10_000, ...scaling } = Object(
    config.rope_parameters ?? config.rope_scaling,
  );
  const given = LLAMA_SETTINGS.filter((name) => config[name] != null).map((name) => [
    name,
    config[name],
  ]);
  return {
    tie_word_embeddings: false,
    ...Object.fromEntries(given),
    model_type: config.model_type,
    rope_theta,
    rope_scaling: scaling.rope_type ? scaling : null,
  };
}
