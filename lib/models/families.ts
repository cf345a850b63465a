import * as tf from "@tensorflow/tfjs-core";
import { mapValues, spread } from "../base/collections";
import type { Args } from "../config/args";
import type { ModelShape } from "../config/model-shape";
import { explained, registerPlugin, verified, type PluginOptions } from "../config/plugins";
import { toDevice } from "../engine/program";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import { scramble } from "../generators/random";
import { NO_CACHE, type Architecture, type Tokens } from "./architecture";
import * as attention from "./attention";
import { tokenFeed } from "./batches";
import * as basics from "./layers";
import { llama } from "./llama";

const layers = { ...basics, ...attention };

/** What a model family has to build with. */
export interface Toolbox {
  tf: typeof tf;
  layers: typeof basics & typeof attention;
  llama: typeof llama;
}

const TOOLBOX: Toolbox = { tf, layers, llama };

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
  const own = args.plugin("model_type");
  if (!own) return llama(shape);
  const { name } = own.record;
  const built = (own.call as ModelFamily)(args, TOOLBOX);
  // Under its own model_type, no other tool can mistake a variant's folder for a plain Llama's.
  const config = { ...built.config, architectures: undefined, model_type: name };
  const forward = explained({ kind: "model_type", name }, built.forward);
  // A variant may keep more in its cache, which a wrong guess would spoil.
  return { ...built, config, forward, cachedPositions: undefined };
}

/** Refuses a registered family whose text computes something else than its closure. */
export function verifyFamily(args: Args): void {
  const own = args.plugin("model_type");
  if (own)
    verified<ModelFamily>(own, (call) => {
      const built = call(args, TOOLBOX);
      return [
        built.parameters,
        sampleLogits({ ...built, forward: explained(own.record, built.forward) }),
      ];
    });
}

/** Weights of the same size everywhere, gains and biases too, so that every part of a model shows. */
export function sampleWeights({ parameters }: Architecture): Tensors {
  return mapValues(parameters, ({ shape, init }, name) => {
    const key = [...name].reduce((hash, letter) => scramble(hash + letter.charCodeAt(0)), 0);
    const deviation = shape.length > 1 ? 1.5 / Math.sqrt(shape[shape.length - 1]) : 0.2;
    return tf.add(tf.mul(raw.seededNormal(shape, [key, 1]), deviation), Number(init === "ones"));
  });
}

export function sampleLogits(architecture: Architecture, ids = [0, 1, 1, 0]): number[] {
  const tokens = tokenFeed([ids], [spread(ids.length, 3)]);
  return tf.tidy(() => {
    const inputs = mapValues(tokens, toDevice) as unknown as Tokens;
    return [...architecture.forward(sampleWeights(architecture), inputs, NO_CACHE).dataSync()];
  });
}
