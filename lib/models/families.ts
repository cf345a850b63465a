import * as tf from "@tensorflow/tfjs-core";
import type { Args } from "../config/args";
import type { ModelShape } from "../config/model-shape";
import {
  BUILT_IN,
  explained,
  findPlugin,
  registerPlugin,
  type PluginOptions,
} from "../config/plugins";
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

/** Makes `name` a value of the setting `model_type`. */
export function registerModelFamily(
  name: string,
  family: ModelFamily,
  options?: PluginOptions,
): void {
  registerPlugin("model_type", name, family, options);
}

export function architectureOf(args: Args, shape: ModelShape): Architecture {
  const name = shape.model_type;
  if (BUILT_IN.model_type.some((builtIn) => builtIn === name)) return llama(shape);
  const built = findPlugin<ModelFamily>("model_type", name, {})(args, { tf, layers, llama });
  // Under its own model_type, no other tool can mistake a variant's folder for a plain Llama's.
  const config = { ...built.config, architectures: undefined, model_type: name };
  const forward = explained({ kind: "model_type", name }, built.forward);
  // A variant may keep more in its cache, which a wrong guess would spoil.
  return { ...built, config, forward, cachedPositions: undefined };
}
