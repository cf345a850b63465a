import { range } from "../base/collections";
import type { Args } from "../config/args";
import { explained, registerPlugin, verified, type PluginOptions } from "../config/plugins";
import type { Activation } from "../config/schema";
import { trialStreams, type Random } from "./random";
import { products, terms } from "./unrolled";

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

/** `x ↦ W x` for one width. The next call overwrites the result, and may take it as x. */
type Product = (weights: Float64Array, x: Float64Array) => Float64Array;

const PRODUCTS: Product[] = [];

function productOf(width: number): Product {
  const source = `return (weights, x) => {
    const ${terms(width, (i) => `x${i} = x[${i}]`)};
    for (let row = 0; row < ${width}; row++) {
      const at = row * ${width};
      y[row] = ${products(width, (i) => `x${i}`, "weights", "at").join(" + ")};
    }
    return y;
  };`;
  return new Function("y", source)(new Float64Array(width)) as Product;
}

/** Bias-free square layers, `x ↦ W x`, with σ between them and none after the last. */
export class Mlp implements Processor {
  private readonly product: Product;

  constructor(
    readonly layers: Float64Array[],
    private readonly activation: Activation,
  ) {
    const width = Math.sqrt(layers[0].length);
    this.product = PRODUCTS[width] ??= productOf(width);
  }

  apply(x: Float64Array): Float64Array {
    return this.lastLayer(this.hiddenLayers(x));
  }

  hiddenLayers(x: Float64Array): Float64Array {
    for (let layer = 0; layer < this.layers.length - 1; layer++) {
      x = this.product(this.layers[layer], x);
      activate(this.activation, x);
    }
    return x;
  }

  lastLayer(x: Float64Array): Float64Array {
    return this.product(this.layers[this.layers.length - 1], x);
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
  const own = args.plugin("processor");
  if (!own) {
    return (random) =>
      new Mlp(
        range(H_num_layers).map(() => random.normals(n_dims ** 2)),
        activation,
      );
  }
  const drawn = (call: ProcessorFamily, random: Random): Processor["apply"] =>
    explained({ kind: "processor", name }, call(random, args));
  const family = verified<ProcessorFamily>(own, (call) =>
    trialStreams().map((random) => Array.from(drawn(call, random)(random.normals(n_dims)))),
  );
  return (random) => ({ apply: drawn(family, random) });
}
