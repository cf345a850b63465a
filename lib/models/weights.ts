/** A model's weights before it has them. */
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import type { ModelShape } from "../config/model-shape";
import { lazyTensor, type StoredArray } from "../engine/program";
import * as raw from "../engine/raw-ops";
import { Random } from "../generators/random";
import type { Chat } from "../prompts/chat";
import type { Architecture } from "./architecture";
import { architectureOf } from "./families";
import type { Shapes } from "./functions";

/** The files of a pretrained model. */
export interface PretrainedSource {
  folder: string;
  config: Record<string, unknown>;
  shape(): ModelShape;
  weights(architecture: Architecture): Record<string, StoredArray>;
  chat(): Chat;
}

export function checkShapes(arrays: Shapes, expected: Shapes): void {
  for (const [name, { shape }] of Object.entries(expected)) {
    if (String(arrays[name]?.shape) === String(shape)) continue;
    const found = name in arrays ? `has shape [${arrays[name].shape}]` : "is missing";
    throw new LabError(`The tensor ${name} ${found}; the model needs [${shape}].`);
  }
}

/** Takes its seed from `random` now, and gives the same values at each call. */
export function randomNormal(shape: number[], deviation: number, random: Random): () => tf.Tensor {
  const seed: [number, number] = [random.below(2 ** 31), random.below(2 ** 31)];
  return () => tf.mul(raw.seededNormal(shape, seed), deviation);
}

export function initialWeights(
  args: Args,
  shape: ModelShape,
  source?: PretrainedSource,
): Record<string, StoredArray> {
  const architecture = architectureOf(args, shape);
  if (source && args.pretrained_weights) return source.weights(architecture);
  const random = new Random("weights", args.seed);
  return mapValues(architecture.parameters, ({ shape: sizes, init }) => {
    // Seeded for every parameter, so that each has a fixed place in the stream.
    const normal = randomNormal(sizes, shape.initializer_range, random);
    return lazyTensor(
      sizes,
      init === "normal" ? normal : () => tf.fill(sizes, Number(init === "ones"), "float32"),
    );
  });
}
