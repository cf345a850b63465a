import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import { LabError, quote } from "../base/errors";
import type { Args } from "../config/args";
import { shapeIn, type ModelShape } from "../config/model-shape";
import { device } from "../engine/backend";
import { pause } from "../engine/pause";
import {
  CompiledProgram,
  EagerProgram,
  lazyArray,
  toHost,
  type FloatArrays,
  type Functions,
  type Program,
} from "../engine/program";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import { Random } from "../generators/random";
import type { Chat } from "../prompts/chat";
import { parameterCount, type Architecture } from "./architecture";
import {
  COARSE,
  labelCount,
  labelledFeed,
  microBatches,
  passTokens,
  SNUG,
  type Labelled,
} from "./batches";
import { architectureOf } from "./families";
import { inferenceFunctions, type Shapes } from "./functions";
import { Inspector, type CacheOptions } from "./inspector";

/** Below this many parameters, padding costs less than compiling kernels for ever new widths. */
const SMALL_MODEL = 2e7;

/** The files of a pretrained model. */
export interface PretrainedSource {
  folder: string;
  config: Record<string, unknown>;
  shape(): ModelShape;
  weights(): FloatArrays;
  chat(): Chat;
}

export interface ModelOptions {
  source?: PretrainedSource;
  /** They are compiled with the model's own, and so can change its weights. */
  functions?(architecture: Architecture): Functions;
}

/** A model with its weights on the device. Call `dispose` when done with it. */
export class Model {
  /** The model settings, such as `hidden_size`: a pretrained model's own, or else those of `args`. */
  readonly shape: ModelShape;
  readonly source?: PretrainedSource;
  readonly architecture: Architecture;
  readonly program: Program;
  /** Tokens per forward pass. */
  readonly passTokens: number;
  readonly inspector = new Inspector(this);
  private readonly isSmall: boolean;

  constructor(
    readonly args: Args,
    { source, functions: more }: ModelOptions = {},
  ) {
    if (args.pretrained_model !== null && !source)
      throw new LabError(
        "The settings name a pretrained_model; loadPretrained(settings) makes it.",
      );
    this.source = source;
    this.shape = source?.shape() ?? shapeIn(args);
    this.architecture = architectureOf(args, this.shape);
    const functions = { ...inferenceFunctions(this.architecture), ...more?.(this.architecture) };
    this.program = args.compile ? new CompiledProgram(functions) : new EagerProgram(functions);
    this.passTokens = passTokens(args, device());
    this.isSmall = parameterCount(this.architecture) < SMALL_MODEL;
  }

  weights(): FloatArrays {
    return this.program.run("getWeights")[0];
  }

  /** The weights as tensors, which the caller disposes of. Nothing is copied. */
  deviceWeights(): Tensors {
    return this.program.call("getWeights")[0];
  }

  /** [batch, position, vocabulary]. Shorter prompts are padded on the right. */
  async logits(ids: number[][], { hooks }: Pick<CacheOptions, "hooks"> = {}): Promise<tf.Tensor> {
    return this.inspector.run(ids, { hooks, names: [] }).logits;
  }

  /** The logits, and the activations by name. `tf.dispose(result)` frees them. */
  async runWithCache(
    ids: number[][],
    options: CacheOptions = {},
  ): Promise<{ logits: tf.Tensor; cache: Tensors }> {
    return this.inspector.run(ids, options);
  }

  activationNames(): string[] {
    return this.inspector.names();
  }

  checkTokens(ids: number[], what = "A prompt"): void {
    const { vocab_size: size, max_position_embeddings: context } = this.shape;
    if (!Array.isArray(ids) || ids.length === 0)
      throw new LabError(`${what} is ${quote(ids)}; it must be a list of at least one token id.`);
    const at = ids.findIndex((id) => !(Number.isInteger(id) && id >= 0 && id < size));
    if (at >= 0)
      throw new LabError(
        `${what} has the token ${quote(ids[at])}; the model's ids are 0 to ${size - 1}.`,
      );
    if (ids.length > context)
      throw new LabError(`${what} has ${ids.length} tokens; the model reads at most ${context}.`);
  }

  setWeights(weights: FloatArrays): this {
    checkShapes(weights, this.architecture.parameters);
    this.program.run("setWeights", [weights]);
    return this;
  }

  /** The pretrained weights, or else the seed's. */
  initialize(): this {
    const { args, source, shape } = this;
    return this.setWeights(
      source && args.pretrained_weights
        ? source.weights()
        : randomWeights(this.architecture, args.seed, shape.initializer_range),
    );
  }

  /**
   * The mean loss over all labelled tokens. `pass` names the function that each micro-batch goes
   * through. If the items are part of a larger batch, `tokens` counts the labelled tokens of that.
   */
  async meanLoss(
    items: Labelled[],
    signal?: AbortSignal,
    pass = "loss",
    tokens = labelCount(items),
  ): Promise<number> {
    let total = 0;
    const share = 1 / tokens;
    const lengths = items.map((item) => item.input_ids.length);
    const padding = this.isSmall && new Set(lengths).size > 1 ? COARSE : SNUG;
    for (const round of microBatches(lengths, this.passTokens, this.program.lanes)) {
      const feeds = round.map((indices) =>
        labelledFeed(
          indices.map((i) => items[i]),
          share,
          padding,
        ),
      );
      for (const { loss } of this.program.run(pass, feeds)) total += loss.values[0];
      await pause(signal);
    }
    return total;
  }

  dispose(): void {
    this.inspector.dispose();
    this.program.dispose();
  }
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

function randomWeights({ parameters }: Architecture, seed: number, deviation: number): FloatArrays {
  const random = new Random("weights", seed);
  return mapValues(parameters, ({ shape, init }) => {
    // Seeded for every parameter, so that each has a fixed place in the stream.
    const normal = randomNormal(shape, deviation, random);
    const constant = (): tf.Tensor => tf.fill(shape, Number(init === "ones"), "float32");
    return lazyArray(shape, () => {
      const tensor = tf.tidy(init === "normal" ? normal : constant);
      const { values } = toHost(tensor);
      tensor.dispose();
      return values;
    });
  });
}
