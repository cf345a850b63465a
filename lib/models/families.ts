import * as tf from "@tensorflow/tfjs-core";
import type { Args } from "../config/args";
import { explained, findPlugin, registerPlugin, type PluginOptions } from "../config/plugins";
import type { Architecture } from "./architecture";
import * as attention from "./attention";
import * as basics from "./layers";
import { llama } from "./llama";

const layers = { ...basics, ...attention };

/** What a model family has to build with. */
export interface Toolbox {
  tf: typeof tf;
  layers: typeof basics & typeof attention;
  llama: typeof llama;
}

export type ModelFamily = (args: Args, toolbox: Toolbox) => Architecture;

const FAMILIES: Record<string, ModelFamily> = { llama, qwen2: llama };

/** Makes `name` a value of the setting `model_type`. */
export function registerModelFamily(
  name: string,
  family: ModelFamily,
  options?: PluginOptions,
): void {
  registerPlugin("model_type", name, family, options);
}

export function architectureOf(args: Args): Architecture {
  const name = args.model_type;
  const built = findPlugin("model_type", name, FAMILIES)(args, { tf, layers, llama });
  if (Object.hasOwn(FAMILIES, name)) return built;
  // Under its own model_type, no other tool can mistake a variant's folder for a plain Llama's.
  const config = { ...built.config, architectures: undefined, model_type: name };
  const forward = explained({ kind: "model_type", name }, built.forward);
  // A variant may keep more in its cache, which a wrong guess would spoil.
  return { ...built, config, forward, cachedPositions: undefined };
}
