import assert from "node:assert/strict";
import { Args, TokenizedDataset, Trainer } from "cot-icl-lab";
import { backend } from "../../dist/engine/backend.js";
import { labelCount, labelledFeed } from "../../dist/models/batches.js";
import { batchAt } from "../../dist/training/loop.js";
import { STEP_SCALARS } from "../../dist/training/optimizers.js";
import { TINY } from "../helpers.ts";

const size = (shape) => shape.reduce((a, b) => a * b, 1);

/** How many numbers go to TensorFlow and come back during `work`, and how many eager operations run. */
async function traffic(work) {
  const real = backend().binding;
  const counts = { sent: 0, fetched: 0, eager: 0 };
  const counting = (name, count) => ({
    value(...args) {
      const result = real[name](...args);
      count(args, result);
      return result;
    },
  });
  backend().binding = Object.create(real, {
    createTensor: counting("createTensor", ([shape]) => (counts.sent += size(shape))),
    // A session's outputs reach the host whether or not they are read.
    runSavedModel: counting("runSavedModel", (_, outputs) =>
      outputs.forEach(({ shape }) => (counts.fetched += size(shape))),
    ),
    executeOp: counting("executeOp", () => counts.eager++),
  });
  try {
    await work();
  } finally {
    backend().binding = real;
  }
  return counts;
}

describe("a compiled step", () => {
  for (const optimizer of ["adamw", "muon"]) {
    it(`sends only the batch and fetches only the logged numbers, with ${optimizer}`, async () => {
      // One prompt makes one micro-batch, whatever the number of lanes.
      const args = new Args({ ...TINY, optimizer, max_grad_norm: 1, batch_size: 1 });
      const [trainer, batch] = [new Trainer(args), batchAt(new TokenizedDataset(args), 1)];
      trainer.model.initialize();
      const counts = await traffic(() => trainer.step(batch, 1));
      trainer.model.dispose();

      const feed = Object.values(labelledFeed(batch, 1 / labelCount(batch)));
      assert.deepEqual(counts, {
        sent: feed.reduce((sum, { shape }) => sum + size(shape), STEP_SCALARS.length),
        // The loss and the gradient's norm, each with the integer that marks its call done.
        fetched: 4,
        eager: 0,
      });
    });
  }
});
