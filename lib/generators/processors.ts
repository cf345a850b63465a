import type { Args } from "../config/args";
import { explained, findPlugin, registerPlugin, type PluginOptions } from "../config/plugins";
import type { Activation } from "../config/schema";
import { range, type Random } from "./random";

/** H: maps an embedding of `n_dims` numbers to another. */
export interface Processor {
  /** The result may be overwritten by the next call. */
  apply(x: Float64Array): ArrayLike<number>;
  /** The row-major matrices of a built-in processor. */
  layers?: Float64Array[];
}

/** Draws one processor. */
export type ProcessorFamily = (
  random: Random,
  args: Args,
) => (x: Float64Array) => ArrayLike<number>;

const ACTIVATE: Record<Activation, (x: number) => number> = {
  leaky_relu: (x) => 0.75 * x + 0.25 * Math.abs(x), // slope 0.5 below zero, without a branch
  relu: (x) => Math.max(x, 0),
  silu: (x) => x / (1 + Math.exp(-x)),
  identity: (x) => x,
};

export function activate(activation: Activation, values: Float64Array): void {
  const sigma = ACTIVATE[activation];
  for (let i = 0; i < values.length; i++) values[i] = sigma(values[i]);
}

/** Shared by all processors of a width, because a typed array costs more to make than to fill. */
const scratch = new Map<number, Float64Array[]>();

/** Bias-free square layers, `x ↦ W x`, with σ between them and none after the last. */
export class Mlp implements Processor {
  private readonly outputs: Float64Array[];

  constructor(
    readonly layers: Float64Array[],
    private readonly activation: Activation,
  ) {
    const width = Math.sqrt(layers[0].length);
    this.outputs = scratch.get(width) ?? range(2).map(() => new Float64Array(width));
    scratch.set(width, this.outputs);
  }

  apply(x: Float64Array): Float64Array {
    const width = x.length;
    for (let layer = 0; layer < this.layers.length; layer++) {
      if (layer > 0) activate(this.activation, x);
      const weights = this.layers[layer];
      const y = this.outputs[layer & 1];
      for (let row = 0; row < width; row++) {
        let sum = 0;
        for (let column = 0; column < width; column++)
          sum += weights[row * width + column] * x[column];
        y[row] = sum;
      }
      x = y;
    }
    return x;
  }
}

/** Makes `name` a value of the setting `processor`. */
export function registerProcessor(
  name: string,
  family: ProcessorFamily,
  options?: PluginOptions,
): void {
  registerPlugin("processor", name, family, options);
}

export function processorSampler(args: Args): (random: Random) => Processor {
  const { processor: name, H_num_layers, n_dims, activation } = args;
  if (name === "mlp") {
    return (random) =>
      new Mlp(
        range(H_num_layers).map(() => random.normals(n_dims ** 2)),
        activation,
      );
  }
  const family = findPlugin<ProcessorFamily>("processor", name, {});
  return (random) => ({ apply: explained({ kind: "processor", name }, family(random, args)) });
}
