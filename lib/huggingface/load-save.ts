/** A model as a Hugging Face folder: config.json, model.safetensors and any tokenizer. */
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LabError } from "../base/errors";
import { toJson, versioned } from "../base/stored";
import { Args, portableSettings } from "../config/args";
import { shapeIn } from "../config/model-shape";
import { currentPlugins, type Plugins } from "../config/plugins";
import { SETTING_GROUPS, type Settings } from "../config/schema";
import { specialTokens } from "../config/tokens";
import type { FloatArrays } from "../engine/program";
import { spelling } from "../files/hash";
import { architectureOf } from "../models/families";
import { llama } from "../models/llama";
import { Model } from "../models/model";
import { shapeOfConfig } from "./config";
import { COMPANION_FILES, ModelFolder, WEIGHTS_FILE } from "./model-folder";
import { writeSafetensors } from "./safetensors";
import { weightsProbe } from "./weights-probe";
import { checkStillComputed, refuseReferenceRun } from "./world-check";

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

export function saveModel(
  model: Model,
  folder: string,
  weights: FloatArrays = model.lazyWeights(),
): void {
  const { args, source, shape } = model;
  // A new probe would vouch for a world that the weights never saw.
  const isKnown = hasKnownWorld(model);
  const config = {
    ...(source?.config ?? ownConfig(model)),
    dtype: undefined,
    torch_dtype: "float32",
    tie_word_embeddings: shape.tie_word_embeddings,
    // With these the folder alone is enough to rebuild the world that the model was trained in, and to check it.
    cot_icl_lab: isKnown ? portableSettings(args) : undefined,
    cot_icl_probe: isKnown ? weightsProbe(args, shape) : undefined,
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "config.json"), `${toJson(versioned(config), 2)}\n`);
  writeSafetensors(join(folder, WEIGHTS_FILE), weights);
  for (const name of COMPANION_FILES)
    if (source && existsSync(join(source.folder, name)))
      copyFileSync(join(source.folder, name), join(folder, name));
}

function hasKnownWorld(model: Model): boolean {
  try {
    model.checkWorld();
    return true;
  } catch (error) {
    if (error instanceof LabError) return false;
    throw error;
  }
}

/** The settings of a folder's model, as its config.json has them now. */
function settingsOf(source: ModelFolder, pinned: Plugins): Args {
  const saved = source.savedSettings();
  if (!saved) return new Args({ ...source.shape(), n_examples: 1 }, pinned);
  const args = new Args(saved, pinned);
  if (args.pretrained_model !== null || args.plugin("model_type")) return args;
  const [now, then] = [source.shape(), shapeOfConfig(llama(args).config)];
  return spelling(now) === spelling(then) ? args : args.variant(now);
}

/** Loads a folder that this lab or transformers saved, with `changes` to its settings. */
export function loadModel(
  folder: string,
  changes: Settings = {},
  pinned = currentPlugins(),
): Model {
  const source = new ModelFolder(folder);
  const own = settingsOf(source, pinned);
  const args = own.variant(changes);
  const checkWorld = (): void => {
    if (source.savedSettings()) return checkStillComputed(source, own);
    refuseReferenceRun(folder);
    if (Object.keys(changes).some((name) => name in SETTING_GROUPS.data)) return;
    throw new LabError(
      `${folder} was not saved by this lab, so the task and the world that it was trained in are unknown. To score it on a task of your choice, give it as the pretrained_model of that task's settings.`,
    );
  };
  // A fine-tuned folder is whole: it needs nothing of the model that it started from.
  const isPretrained = args.pretrained_model !== null;
  const weights = source.weights(
    architectureOf(args, isPretrained ? source.shape() : shapeIn(args)),
  );
  return new Model(args, { checkWorld, source: isPretrained ? source : undefined }).setWeights(
    weights,
  );
}
