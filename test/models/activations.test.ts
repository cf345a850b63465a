import assert from "node:assert/strict";
import { join } from "node:path";
import * as tf from "@tensorflow/tfjs-core";
import { Args, generate, LabError, loadModel, Model, predictions, toRows } from "cot-icl-lab";
import { range } from "../../dist/base/collections.js";
import { openSafetensors } from "../../dist/huggingface/safetensors.js";
import { assertClose, FIXTURES, logitsAt, TINY } from "../helpers.ts";

for (const name of ["llama", "qwen3"]) {
  describe(`the activations of ${name} with grouped queries, against transformers`, () => {
    const { clean, corrupted, patched, logits, ...expected } = openSafetensors(
      join(FIXTURES, "activations", `${name}.safetensors`),
    );
    const idsOf = ({ values }) => [[...values.slice(0, 7)], [...values.slice(7)]];
    let model;
    before(() => void (model = loadModel(join(FIXTURES, name))));
    after(() => model.dispose());

    // A large batch takes the compiled pass.
    for (const copies of [1, 200]) {
      it(`are the same, name by name, in a batch of ${2 * copies}`, async () => {
        const result = await model.runWithCache(range(copies).flatMap(() => idsOf(clean)));
        assert.deepEqual(Object.keys(result.cache).sort(), Object.keys(expected).sort());
        for (const [key, { shape, values }] of Object.entries({ ...expected, logits })) {
          const ours = result.cache[key] ?? result.logits;
          assert.deepEqual(ours.shape, shape.with(0, 2 * copies), key);
          assertClose(ours.dataSync().slice(-values.length), values, 1e-4, key);
        }
        tf.dispose(result);
      });
    }

    it("keep their order in an odd batch that takes several compiled passes", async () => {
      const ids = range(2501).map((row) => range(7).map((at) => Math.floor(row / 5 ** at) % 5));
      const names = "blocks.0.attn.hook_pattern";
      const compiled = await model.runWithCache(ids, { names });
      const eager = await model.runWithCache(ids, { names, hooks: { [names]: () => {} } });
      assertClose(compiled.logits.dataSync(), eager.logits.dataSync(), 1e-4);
      assertClose(compiled.cache[names].dataSync(), eager.cache[names].dataSync(), 1e-4);
      tf.dispose([compiled, eager]);
    });

    it("are the same when one is kept alone, and the rest of the pass takes its short cuts", async () => {
      for (const [key, { values }] of Object.entries(expected)) {
        const result = await model.runWithCache(idsOf(clean), { names: key });
        assertClose(result.cache[key].dataSync(), values, 1e-4, key);
        tf.dispose(result);
      }
    });

    it("give the same logits in the pruned pass that trains and generates", () => {
      assertClose(
        idsOf(clean).flatMap((ids) => [...logitsAt(model, ids, range(7))]),
        logits.values,
        1e-4,
      );
    });

    it("give the same logits when a head and a position are patched", async () => {
      const { cache } = await model.runWithCache(idsOf(clean));
      const patch = (key, place, shape) => ({
        [key]: (x) => {
          const mask = tf.reshape(
            tf.oneHot(
              place,
              shape.find((size) => size > 1),
            ),
            shape,
          );
          return tf.add(x, tf.mul(tf.sub(cache[key], x), tf.cast(mask, "float32")));
        },
      });
      const hooks = {
        ...patch("blocks.0.attn.hook_z", 1, [4, 1]),
        ...patch("blocks.1.hook_resid_pre", 3, [7, 1]),
      };
      assertClose(
        (await model.logits(idsOf(corrupted), { hooks })).dataSync(),
        patched.values,
        1e-4,
      );
    });
  });
}

describe("hooks", () => {
  let model;
  before(() => void (model = new Model(new Args(TINY)).initialize()));
  after(() => model.dispose());
  const silence = { "blocks.1.hook_resid_post": (x) => tf.mul(x, 0) };

  it("apply during generation and evaluation", async () => {
    const requests = [{ prompt: [3, 4, 5], branches: [{ forced: [], maxTokens: 3 }] }];
    const written = async (hooks) => (await generate(model, requests, { hooks }))[0][0].tokens;
    assert.deepEqual(await written({ "blocks.0.hook_mlp_out": (x) => x }), await written());
    // All logits are then 0, and the first id wins.
    assert.deepEqual(await written(silence), [0, 0, 0]);
    assert.notDeepEqual(await written(), [0, 0, 0]);
    const [{ replies }] = toRows(await predictions(model, { count: 1, hooks: silence }));
    assert.match(replies, /^\[0( 0)+\]$/);
  });

  it("name the nearest right names, and a hook that returns a wrong shape", async () => {
    await assert.rejects(
      model.logits([[1]], { hooks: { "blocks.0.hook_z": (x) => x } }),
      /nearest are .*blocks.0.attn.hook_z/,
    );
    await assert.rejects(
      model.logits([[1]], { hooks: { "blocks.0.hook_mlp_out": () => tf.zeros([3]) } }),
      /hook on blocks.0.hook_mlp_out returned shape \[3\].*\[1,1,16\]/,
    );
  });

  it("refuse a cache that would not fit, unless names limit it", async () => {
    await assert.rejects(model.runWithCache(Array(4000).fill(Array(4000).fill(1))), /GiB.*names/s);
    const { cache } = await model.runWithCache([[1, 2]], { names: /pattern/ });
    assert.deepEqual(Object.keys(cache), [
      "blocks.0.attn.hook_pattern",
      "blocks.1.attn.hook_pattern",
    ]);
  });

  it("have no bad token pass", async () => {
    for (const prompt of [[21], [-1], [1.5], []])
      await assert.rejects(
        generate(model, [{ prompt, branches: [{ forced: [], maxTokens: 1 }] }]),
        LabError,
      );
  });
});
