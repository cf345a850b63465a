import type * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import { LabError, quote } from "../base/errors";
import type { Args } from "../config/args";
import { shapeIn, type ModelShape } from "../config/model-shape";
import { backend, device } from "../engine/backend";
import { pause } from "../engine/pause";
import {
  CompiledProgram,
  EagerProgram,
  lazyTensor,
  type FloatArrays,
  type Functions,
  type Inputs,
  type Program,
  type StoredArray,
} from "../engine/program";
import type { Tensors } from "../engine/recorder";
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
import { architectureOf, verifyFamily } from "./families";
import { inferenceFunctions } from "./functions";
import { Inspector, type CacheOptions } from "./inspector";
import { checkShapes, initialWeights, type PretrainedSource } from "./weights";

/** Below this many parameters, padding costs less than compiling kernels for ever new widths. */
const SMALL_MODEL = 2e7;

export interface ModelOptions {
  source?: PretrainedSource;
  /** In place of the one that the settings name, as for LoRA. */
  architecture?: Architecture;
  /** What `initialize` loads, in place of the pretrained or the seed's weights. */
  startingWeights?(): Inputs;
  /** Throws if the tasks of the settings are not what the weights were trained on. */
  checkWorld?(): void;
  /** They are compiled with the model's own, and so can change its weights. */
  functions?(architecture: Architecture): Functions;
}

/** A model with its weights on the device. Call `dispose` when done with it. */
export class Model {
  readonly args: Args;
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
    args: Args,
    private readonly options: ModelOptions = {},
  ) {
    const { source, functions: more } = options;
    this.args = args = args.pinned();
    if (args.pretrained_model !== null && !source)
      throw new LabError(
        "The settings name a pretrained_model; loadPretrained(settings) makes it.",
      );
    backend();
    verifyFamily(args);
    this.source = source;
    this.shape = source?.shape() ?? shapeIn(args);
    this.architecture = options.architecture ?? architectureOf(args, this.shape);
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

  /** Call it before scoring the model on its settings' tasks. */
  checkWorld(): void {
    this.options.checkWorld?.();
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

  setWeights(weights: Inputs): this {
    checkShapes(weights, this.architecture.parameters);
    this.program.run("setWeights", [weights]);
    return this;
  }

  /** The weights, each copied to the host only while it is read. */
  lazyWeights(): Record<string, StoredArray> {
    return mapValues(this.architecture.parameters, ({ shape }, name) =>
      lazyTensor(shape, () => this.deviceWeights()[name]),
    );
  }

  /** The pretrained weights, or else the seed's. */
  initialize(): this {
    return this.setWeights(
      this.options.startingWeights?.() ?? initialWeights(this.args, this.shape, this.source),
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
