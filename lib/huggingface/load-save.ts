/** A model as a Hugging Face folder: config.json, model.safetensors and any tokenizer. */
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LabError } from "../base/errors";
import { toJson, versioned } from "../base/stored";
import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { specialTokens } from "../config/tokens";
import { Model } from "../models/model";
import { fetchFor, sourceOf, type FetchOptions } from "./hub";
import { COMPANION_FILES, ModelFolder, WEIGHTS_FILE } from "./model-folder";
import { writeSafetensors } from "./safetensors";

function ownConfig({ args, architecture }: Model): object {
  const { bos, eos, pad } = specialTokens(args.vocab_size);
  // Left out, Hugging Face would take ordinary ids 1 and 2 for <bos> and <eos>.
  const marker = (id: number): number | null => (args.enable_special_tokens ? id : null);
  return {
    ...architecture.config,
    bos_token_id: marker(bos),
    eos_token_id: marker(eos),
    pad_token_id: marker(pad),
  };
}

export function saveModel(model: Model, folder: string): void {
  const { args, source } = model;
  const config = {
    ...(source?.config ?? ownConfig(model)),
    dtype: undefined,
    torch_dtype: "float32",
    // With these the folder alone is enough to rebuild the world that the model was trained in.
    cot_icl_lab: args.given(),
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config.json"), `${toJson(versioned(config), 2)}\n`);
  writeSafetensors(join(folder, WEIGHTS_FILE), model.weights());
  for (const name of COMPANION_FILES)
    if (source && existsSync(join(source.folder, name)))
      copyFileSync(join(source.folder, name), join(folder, name));
}

/** Loads a folder that this lab or transformers saved, with `changes` to its settings. */
export function loadModel(folder: string, changes: Settings = {}): Model {
  const source = new ModelFolder(folder);
  const args = new Args({ ...(source.savedSettings() ?? source.modelSettings()), ...changes });
  const weights = source.weights();
  // A fine-tuned folder is whole: it needs nothing of the model that it started from.
  return new Model(args, args.pretrained_model === null ? {} : { source }).setWeights(weights);
}

/** The untuned `pretrained_model` of these settings, which is downloaded if need be. */
export async function loadPretrained(
  settings: Args | Settings,
  { signal }: Pick<FetchOptions, "signal"> = {},
): Promise<Model> {
  const args = new Args(settings);
  if (args.pretrained_model === null)
    throw new LabError(
      "The settings name no pretrained_model; a new model has to be trained first.",
    );
  await fetchFor(args, { signal });
  return new Model(args, { source: sourceOf(args) }).initialize();
}
