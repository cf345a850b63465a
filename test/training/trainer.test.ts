import assert from "node:assert/strict";
import * as tf from "@tensorflow/tfjs-core";
import { Args, TokenizedDataset, Trainer } from "cot-icl-lab";
import { mean } from "simple-statistics";
import { range } from "../../dist/base/collections.js";
import { backend } from "../../dist/engine/backend.js";
import { batchAt } from "../../dist/training/loop.js";
import { learningRate } from "../../dist/training/optimizers.js";
import { assertArraysClose, assertClose, TINY } from "../helpers.ts";

async function trained(settings, steps, afterStep) {
  const args = new Args({ ...TINY, n_tasks: 1e6, ...settings });
  const [trainer, dataset, losses] = [new Trainer(args), new TokenizedDataset(args), []];
  trainer.model.initialize();
  for (const step of range(steps)) {
    losses.push((await trainer.step(batchAt(dataset, step + 1), step + 1)).loss);
    afterStep?.(step + 1);
  }
  const weights = trainer.model.weights();
  trainer.model.dispose();
  return { losses, weights };
}

const product = (a, b) =>
  a.map((row) => b[0].map((_, j) => row.reduce((sum, x, k) => sum + x * b[k][j], 0)));
const transposed = (a) => a[0].map((_, j) => a.map((row) => row[j]));

/** Muon's update of one matrix, in plain arithmetic. */
function muonUpdate(values, [rows, columns]) {
  const norm = Math.hypot(...values);
  let x = range(rows).map((i) => range(columns).map((j) => values[i * columns + j] / norm));
  for (let step = 0; step < 5; step++) {
    const gram = product(x, transposed(x));
    const [once, twice] = [product(gram, x), product(gram, product(gram, x))];
    x = x.map((row, i) =>
      row.map((value, j) => 3.4445 * value - 4.775 * once[i][j] + 2.0315 * twice[i][j]),
    );
  }
  return x.flat().map((value) => value * 0.2 * Math.sqrt(Math.max(rows, columns)));
}

describe("the training step", () => {
  it("is the same compiled and eager, with Muon, clipping and uneven prompts", async () => {
    const settings = {
      optimizer: "muon",
      max_grad_norm: 0.5,
      warmup_steps: 2,
      n_examples: [1, 3, 6],
      adam_epsilon: 1e-4,
    };
    const [compiled, eager] = [
      await trained(settings, 4),
      await trained({ ...settings, compile: false }, 4),
    ];
    assertClose(compiled.losses, eager.losses, 1e-4);
    assertArraysClose(compiled.weights, eager.weights, 1e-4);
  });

  it("applies Muon with Nesterov momentum to the clipped gradient", async () => {
    const args = new Args({ ...TINY, optimizer: "muon", max_grad_norm: 0.1, weight_decay: 0.5 });
    const trainer = new Trainer(args);
    trainer.model.initialize();
    const momenta = {};
    for (const step of [1, 2]) {
      await trainer.accumulate(batchAt(new TokenizedDataset(args), step));
      const [before, gradients] = [trainer.model.weights(), trainer.gradients()];
      const norm = Math.hypot(...Object.values(gradients).flatMap(({ values }) => [...values]));
      assertClose(trainer.update(step), norm, 1e-4);
      for (const name of ["up_proj", "down_proj"].map(
        (part) => `model.layers.0.mlp.${part}.weight`,
      )) {
        const clipped = [...gradients[name].values].map((g) => (0.1 * g) / norm);
        momenta[name] = clipped.map((g, i) => g + 0.95 * (momenta[name]?.[i] ?? 0));
        const update = muonUpdate(
          clipped.map((g, i) => g + 0.95 * momenta[name][i]),
          before[name].shape,
        );
        const wanted = before[name].values.map((w, i) => w * (1 - 0.01 * 0.5) - 0.01 * update[i]);
        assertClose(trainer.model.weights()[name].values, wanted, 1e-5, name);
      }
    }
    trainer.model.dispose();
  });

  it("warms up, holds, and decays the learning rate", () => {
    const args = new Args({ lr: 1, warmup_steps: 4, decay_fraction: 0.2 });
    assert.deepEqual(
      [1, 4, 50, 81, 91, 100].map((step) => learningRate(args, step, 100)),
      [0.25, 1, 1, 1, 0.5, 0.05],
    );
  });

  it("follows the same curve in bfloat16", async () => {
    const [full, half] = [await trained({}, 150), await trained({ precision: "bfloat16" }, 150)];
    const curve = ({ losses }) =>
      [0, 50, 100].map((start) => mean(losses.slice(start, start + 50)));
    assert.notEqual(half.losses[0], full.losses[0]);
    assertClose(curve(half), curve(full), 0.03);
    assert.ok(curve(half)[2] < curve(half)[0] / 1.5);
  });

  it("leaks no tensors or memory in 2,000 steps", async () => {
    const { binding } = backend();
    const counts = () => [
      tf.memory().numTensors,
      binding.getNumOfTensors(),
      binding.getNumOfSavedModels(),
    ];
    const before = counts();
    const resident = [];
    await trained(
      { n_examples: [2, 8] },
      2500,
      (step) => step % 500 === 0 && resident.push(process.memoryUsage.rss()),
    );
    assert.deepEqual(counts(), before);
    // The JavaScript heap swings by tens of megabytes; a leak of one step's activations would add a gigabyte.
    assert.ok(resident[4] - resident[0] < 60e6, `resident memory went ${resident}`);
  });

  it("refuses a model that cannot fit, before allocating it", () => {
    assert.throws(
      () => new Trainer(new Args({ hidden_size: 65_536, num_hidden_layers: 200 })),
      /parameters .* needs about .* GiB/,
    );
  });
});
