import assert from "node:assert/strict";
import * as tf from "@tensorflow/tfjs-core";
import { Args, Model, Random, TokenizedDataset, Trainer } from "cot-icl-lab";
import * as fc from "fast-check";
import { range } from "../../dist/base/collections.js";
import { backend } from "../../dist/engine/backend.js";
import { causalAttention, causalAttentionInBlocks } from "../../dist/models/attention.js";
import { COARSE, LABELLED_INPUTS, microBatches, SNUG } from "../../dist/models/batches.js";
import { batchAt } from "../../dist/training/loop.js";
import { assertArraysClose, assertClose, TINY } from "../helpers.ts";

const upTo = (max) => fc.integer({ min: 1, max });

describe("attention in blocks", () => {
  it("has the values and gradients of attention over the whole prompt", () => {
    backend();
    fc.assert(
      fc.property(upTo(3), upTo(3), upTo(5), fc.constantFrom(2, 4), (B, G, length, blocks) => {
        const [H, S, T] = [2, 4, length * blocks];
        const random = new Random("weights", B, G, T);
        const normal = (...shape) =>
          tf.tensor([...random.normals(tf.util.sizeFromShape(shape))], shape);
        tf.tidy(() => {
          const inputs = [normal(H, B, S, G, T), normal(H, B, S, T), normal(H, B, S, T)];
          const dy = normal(H, B, S, G, T);
          const positions = tf.tensor(range(B).map(() => range(T)));
          const [split, whole] = [
            causalAttentionInBlocks(positions, G, blocks),
            causalAttention(positions, positions, G),
          ].map((attention) => {
            const { value, grads } = tf.valueAndGrads(attention)(inputs, dy);
            return [value, ...grads].flatMap((tensor) => [...tensor.dataSync()]);
          });
          assertClose(split, whole, 1e-4);
        });
      }),
    );
  });

  it("gives a wide model the same gradients compiled, in lanes, as eager", async () => {
    const settings = { ...TINY, hidden_size: 128, initializer_range: 0.05, n_examples: [1, 3, 6] };
    const gradients = [];
    for (const variant of [{ micro_batch_tokens: 40 }, { compile: false }]) {
      const trainer = new Trainer(new Args({ ...settings, batch_size: 7, ...variant }));
      trainer.model.initialize();
      await trainer.accumulate(batchAt(new TokenizedDataset(trainer.args), 1));
      gradients.push(trainer.gradients());
      trainer.model.dispose();
    }
    assertArraysClose(gradients[0], gradients[1], 1e-5);
  });
});

it("micro-batches hold each prompt once, and the lanes of a round about as many each", () => {
  const lengths = fc.array(upTo(500), { maxLength: 70, size: "max" });
  fc.assert(
    fc.property(lengths, upTo(2000), upTo(4), (lengths, tokens, lanes) => {
      const rounds = microBatches(lengths, tokens, lanes);
      assert.deepEqual(
        rounds.flat(2).sort((a, b) => a - b),
        range(lengths.length),
      );
      for (const [i, round] of rounds.entries()) {
        const sizes = round.map((batch) => batch.length);
        const isLast = i === rounds.length - 1;
        assert.ok(
          Math.min(...sizes) > 0 && (isLast ? round.length <= lanes : round.length === lanes),
        );
        assert.ok(Math.max(...sizes) - Math.min(...sizes) <= Number(isLast));
      }
    }),
  );
});

it("padding keeps to a size's step, and adds at most a quarter beyond it", () => {
  const sizes = [LABELLED_INPUTS.ids, LABELLED_INPUTS.targets].map(({ shape }) => shape[1]);
  for (const padding of [SNUG, COARSE])
    for (const size of sizes)
      for (let length = 1; length < 5000; length++) {
        const width = padding(length, size);
        assert.ok(width % size.step === 0 && width >= length && width < 1.25 * length + size.step);
      }
});

for (const compile of [true, false]) {
  it(`a model shares no memory with the weights that it was given, with compile: ${compile}`, () => {
    const model = new Model(new Args({ ...TINY, compile })).initialize();
    const [given, expected] = [model.weights(), model.weights()];
    model.setWeights(given);
    for (const { values } of Object.values(given)) values.fill(7);
    assert.deepEqual(model.weights(), expected);
    model.dispose();
  });
}
