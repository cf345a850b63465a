/** Short checks that this device computes what it should. */
import * as tf from "@tensorflow/tfjs-core";
import { product, sum } from "simple-statistics";
import { range } from "../base/collections";
import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { device } from "../engine/backend";
import * as raw from "../engine/raw-ops";
import { Random } from "../generators/random";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { batchAt } from "./loop";
import { Trainer } from "./trainer";

/** A matrix, and a stack like attention's: their kernels differ. */
const PRODUCTS = [
  { stack: [], rows: 64, inner: 48, columns: 56 },
  { stack: [4, 1], rows: 8, inner: 64, columns: 32 },
];
const FLAGS = ["..", "T.", ".T"] as const;
const STEPS = 3;
const SMALL_RUN: Settings = {
  vocab_size: 16,
  n_examples: 4,
  num_hidden_layers: 1,
  hidden_size: 16,
  intermediate_size: 32,
  num_attention_heads: 2,
  initializer_range: 0.2,
  batch_size: 4,
  lr: 0.003,
};

export interface Check {
  name: string;
  /** The largest difference, relative to the largest expected value. */
  error: number;
  tolerance: number;
}

function relativeError(actual: ArrayLike<number>, expected: number[]): number {
  const differences = expected.map((value, i) => Math.abs(actual[i] - value));
  return Math.max(...differences) / Math.max(...expected.map(Math.abs));
}

function productError({ stack, rows, inner, columns }: (typeof PRODUCTS)[number]): number {
  const random = new Random("weights", 0);
  const count = product([1, ...stack]);
  const [a, b] = [rows, columns].map((side) => random.normals(count * side * inner));
  const expected = range(count * rows * columns).map((at) => {
    const row = Math.floor(at / columns);
    const column = Math.floor(row / rows) * columns + (at % columns);
    return sum(range(inner).map((k) => a[row * inner + k] * b[column * inner + k]));
  });
  const operand = (values: Float64Array, isSwapped: boolean): tf.Tensor => {
    const x = tf.reshape(tf.tensor1d(Float32Array.from(values)), [...stack, -1, inner]);
    return isSwapped ? tf.transpose(x, [...range(stack.length), x.rank - 1, x.rank - 2]) : x;
  };
  const errors = FLAGS.map((flags) =>
    tf.tidy(() => {
      const actual = raw.matMul(operand(a, flags[0] === "T"), operand(b, flags[1] !== "T"), flags);
      return relativeError(actual.dataSync(), expected);
    }),
  );
  return Math.max(...errors);
}

/** The loss and the gradient's norm at each step. */
async function trainingNumbers(settings: Settings): Promise<number[]> {
  const args = new Args({ ...SMALL_RUN, ...settings });
  const [dataset, trainer] = [new TokenizedDataset(args), new Trainer(args)];
  const numbers: number[] = [];
  try {
    trainer.model.initialize();
    for (let step = 1; step <= STEPS; step++) {
      const { loss, gradNorm } = await trainer.step(batchAt(dataset, step), step);
      numbers.push(loss, gradNorm);
    }
  } finally {
    trainer.model.dispose();
  }
  return numbers;
}

export async function selfCheck(): Promise<Check[]> {
  // A recent GPU rounds the operands of float32 products to TensorFloat-32's ten bits.
  const tolerance = device().type === "GPU" ? 5e-3 : 1e-4;
  const compiled = await trainingNumbers({});
  return [
    {
      name: "matrix products against plain arithmetic",
      error: Math.max(...PRODUCTS.map(productError)),
      tolerance,
    },
    {
      name: "compiled steps against eager ones",
      error: relativeError(compiled, await trainingNumbers({ compile: false })),
      tolerance,
    },
    {
      name: "bfloat16 steps against float32 ones",
      error: relativeError(await trainingNumbers({ precision: "bfloat16" }), compiled),
      tolerance: 0.05,
    },
  ];
}
