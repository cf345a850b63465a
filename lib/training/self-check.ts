/** Short checks that this device computes what it should. */
import * as tf from "@tensorflow/tfjs-core";
import { range } from "../base/collections";
import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { device } from "../engine/backend";
import * as raw from "../engine/raw-ops";
import { Random } from "../generators/random";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { batchAt } from "./loop";
import { Trainer } from "./trainer";

const MATRIX_SIZE = 64;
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

function productError(): number {
  const random = new Random("weights", 0);
  const sides = range(MATRIX_SIZE);
  const [a, b] = range(2).map(() => sides.map(() => sides.map(() => random.uniform() - 0.5)));
  const expected = a.flatMap((row) =>
    sides.map((j) => row.reduce((sum, value, k) => sum + value * b[k][j], 0)),
  );
  return relativeError(
    tf.tidy(() => raw.matMul(tf.tensor(a), tf.tensor(b)).dataSync()),
    expected,
  );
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
    { name: "a matrix product against plain arithmetic", error: productError(), tolerance },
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
