import * as tf from "@tensorflow/tfjs-core";
import type { Args } from "../config/args";
import { LabError } from "../config/errors";
import { device } from "../engine/backend";
import {
  CompiledProgram,
  EagerProgram,
  lazyArray,
  mapValues,
  toHost,
  type FloatArrays,
  type Functions,
  type Program,
} from "../engine/program";
import { pause } from "../engine/pause";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import type { Variables } from "../engine/variables";
import { Random } from "../generators/random";
import {
  NO_CACHE,
  parameterCount,
  type Architecture,
  type Hooks,
  type Tokens,
} from "./architecture";
import {
  COARSE,
  EXTENSION_INPUTS,
  labelCount,
  LABELLED_INPUTS,
  labelledFeed,
  microBatches,
  PADDING_POSITION,
  SNUG,
  TOKEN_INPUTS,
  type Labelled,
} from "./batches";
import { passTokens } from "./costs";
import { architectureOf } from "./families";
import { shapeOf, sourceOf } from "./hub";
import { crossEntropy } from "./layers";
import type { Source } from "./source";

/** Below this many parameters, padding costs less than compiling kernels for ever new widths. */
const SMALL_MODEL = 2e7;

export type Shapes = Record<string, { shape: number[] }>;

/** A model with its weights on the device. Call `dispose` when done with it. */
export class Model {
  /** The model settings, such as `hidden_size`: a pretrained model's own, or else those of `args`. */
  readonly shape: Args;
  readonly architecture: Architecture;
  readonly program: Program;
  /** Tokens per forward pass. */
  readonly passTokens: number;
  private readonly isSmall: boolean;

  /**
   * `extraFunctions` are compiled with the model's own, and so can change its weights. `source` is
   * the folder with a pretrained model's shape and tokenizer.
   */
  constructor(
    readonly args: Args,
    extraFunctions?: (architecture: Architecture) => Functions,
    readonly source: Source | undefined = sourceOf(args),
  ) {
    this.shape = shapeOf(args, source);
    this.architecture = architectureOf(this.shape);
    const functions = {
      ...inferenceFunctions(this.architecture),
      ...extraFunctions?.(this.architecture),
    };
    this.program = args.compile ? new CompiledProgram(functions) : new EagerProgram(functions);
    this.passTokens = passTokens(args, device());
    this.isSmall = parameterCount(this.architecture) < SMALL_MODEL;
  }

  weights(): FloatArrays {
    return this.program.run("getWeights")[0];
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

export function readAll(variables: Variables, shapes: Shapes): Tensors {
  return mapValues(shapes, ({ shape }, name) => variables.shared(name, shape).read());
}

/** The functions `get<suffix>` and `set<suffix>`, which move a group of variables to and from the host. */
export function transferFunctions(suffix: string, shapes: Shapes): Functions {
  return {
    [`get${suffix}`]: { body: (_, variables) => readAll(variables, shapes) },
    [`set${suffix}`]: {
      inputs: mapValues(shapes, ({ shape }) => ({ shape, dtype: "float32" })),
      keepsInputs: true,
      body(inputs, variables) {
        for (const [name, { shape }] of Object.entries(shapes))
          variables.shared(name, shape).assign(inputs[name]);
      },
    },
  };
}

function inferenceFunctions(architecture: Architecture): Functions {
  const logits = (inputs: Tensors, variables: Variables, hooks: Hooks): tf.Tensor =>
    architecture.forward(
      readAll(variables, architecture.parameters),
      inputs as unknown as Tokens,
      hooks,
    );

  /** Logits as [batch · queries, vocabulary], with `extend` turning each cached tensor into its new value. */
  const decode = (
    inputs: Tensors,
    variables: Variables,
    extend: (value: tf.Tensor, past: () => tf.Tensor, name: string) => tf.Tensor,
  ): Tensors => {
    const remember = (name: string, value: tf.Tensor): tf.Tensor => {
      const cache = variables.own(`cache/${name}`, [-1, -1, -1, -1]);
      const whole = extend(value, () => cache.read(value.shape), name);
      cache.assign(whole);
      return whole;
    };
    return { logits: tf.transpose(logits(inputs, variables, { remember })) };
  };

  return {
    ...transferFunctions("Weights", architecture.parameters),
    loss: {
      inputs: LABELLED_INPUTS,
      perLane: true,
      body(inputs, variables) {
        const losses = crossEntropy(
          logits(inputs, variables, NO_CACHE),
          tf.reshape(inputs.targets, [-1]),
        );
        return { loss: tf.sum(tf.mul(losses, tf.reshape(inputs.shares, [-1]))) };
      },
    },
    // Reads the prompts and starts the cache.
    prefill: {
      inputs: TOKEN_INPUTS,
      perLane: true,
      keepsInputs: true,
      body: (inputs, variables) => decode(inputs, variables, (value) => value),
    },
    // Row i continues row `parents[i]` of the cache, so replies can branch, merge and end.
    extend: {
      inputs: EXTENSION_INPUTS,
      perLane: true,
      fleetingShapes: true,
      body: (inputs, variables) =>
        decode(inputs, variables, (value, past, name) => {
          const rows = raw.gather(past(), inputs.parents, 1);
          return tf.concat(
            [
              name === architecture.cachedPositions ? paddingFrom(inputs.starts, rows) : rows,
              value,
            ],
            3,
          );
        }),
    },
  };
}

/** Turns the tokens at or after `start` into padding: they were wrong guesses. */
function paddingFrom(start: tf.Tensor, positions: tf.Tensor): tf.Tensor {
  const isLate = tf.minimum(tf.sub(tf.add(positions, 1), start), 1);
  return tf.maximum(positions, tf.mul(isLate, PADDING_POSITION));
}
