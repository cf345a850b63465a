import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { mock } from "node:test";
import { Args, generate, loadModel, Model, Random, saveModel, Trainer } from "cot-icl-lab";
import * as fc from "fast-check";
import { openSafetensors } from "../../dist/huggingface/safetensors.js";
import { assertArraysClose, assertClose, FIXTURES, logitsAt, scratch, TINY } from "../helpers.ts";

const FOLDER = join(FIXTURES, "llama");
const { batch, losses, settings } = JSON.parse(readFileSync(join(FOLDER, "case.json"), "utf8"));
const expected = openSafetensors(join(FOLDER, "expected.safetensors"));

for (const variant of [{ compile: true }, { compile: false }, { micro_batch_tokens: 20 }]) {
  describe(`Llama against transformers, with ${JSON.stringify(variant)}`, () => {
    let model;
    before(() => void (model = loadModel(FOLDER, { ...settings, ...variant })));
    after(() => model.dispose());

    function newTrainer() {
      const trainer = new Trainer(model.args);
      trainer.model.setWeights(model.weights());
      return trainer;
    }

    it("gives the same logits and loss", async () => {
      const logits = batch.flatMap(({ input_ids }) => [
        ...logitsAt(model, input_ids, [...input_ids.keys()]),
      ]);
      assertClose(logits, expected.logits.values, 1e-4);
      assertClose(await model.meanLoss(batch), losses[0], 1e-5);
    });

    it("gives the same gradients, and the same weights after five AdamW steps", async () => {
      const trainer = newTrainer();
      for (const [i, loss] of losses.entries()) {
        assertClose(await trainer.accumulate(batch), loss, 1e-4);
        if (i === 0) assertArraysClose(trainer.gradients(), expected, 1e-5, "gradient/");
        trainer.update(i + 1);
      }
      assertArraysClose(trainer.model.weights(), expected, 1e-4, "trained/");
      trainer.model.dispose();
    });
  });
}

describe("generation", () => {
  let model;
  before(() => void (model = loadModel(FOLDER, { micro_batch_tokens: 8 })));
  after(() => model.dispose());

  function uncached(prompt, forced, count, stopToken) {
    const reply = [...forced];
    while (reply.length < forced.length + count && reply.at(-1) !== stopToken) {
      const ids = [...prompt, ...reply];
      const logits = logitsAt(model, ids);
      reply.push(logits.indexOf(Math.max(...logits)));
    }
    return reply;
  }

  it("equals uncached generation, as replies branch and end at different times", async () => {
    const stopToken = uncached(batch[0].input_ids, [], 3, -1)[2];
    const forcings = [[], [3], [3, 5], [30]];
    const requests = batch.map(({ input_ids }) => ({
      prompt: input_ids,
      branches: forcings.map((forced) => ({ forced, maxTokens: 8 })),
    }));
    const replies = (await generate(model, requests, { stopToken })).map((own) =>
      own.map(({ tokens }) => tokens),
    );
    assert.deepEqual(
      replies,
      batch.map(({ input_ids }) =>
        forcings.map((forced) => uncached(input_ids, forced, 8, stopToken)),
      ),
    );
    assert.ok(
      replies.flat().some((reply) => reply.length < 8) &&
        replies.flat().some((reply) => reply.length >= 8),
    );
  });

  it("writes the same replies whatever it is given as guesses, in fewer passes if they hold", async () => {
    const requests = (guesses) =>
      batch.map(({ input_ids }, i) => ({
        prompt: input_ids,
        watched: [4],
        guesses: guesses?.[i],
        branches: [
          { maxTokens: 9 },
          { forced: [3, 5, 7], maxTokens: 6 },
          { maxTokens: 9, sampling: { temperature: 0.3, random: new Random("sampling", i) } },
        ],
      }));
    const written = async (guesses) => {
      const { program } = model;
      const spy = mock.method(program, "run");
      const replies = (await generate(model, requests(guesses), { stopToken: 11 })).flat();
      spy.mock.restore();
      const [tokens, losses] = ["tokens", "losses"].map((part) =>
        replies.map((reply) => reply[part]),
      );
      return { tokens, losses: losses.flat(2), passes: spy.mock.callCount() };
    };
    const plain = await written();
    const truth = batch.map((_, i) => plain.tokens.slice(3 * i, 3 * i + 3));
    assert.ok((await written(truth)).passes < plain.passes);

    const typos = fc.array(fc.option(fc.nat(36), { freq: 2 }), { minLength: 9, maxLength: 9 });
    await fc.assert(
      fc.asyncProperty(typos, async (wrong) => {
        const guesses = truth.map((own) =>
          own.map((reply) => reply.map((token, at) => wrong[at] ?? token)),
        );
        const { tokens, losses } = await written(guesses);
        assert.deepEqual(tokens, plain.tokens);
        assertClose(losses, plain.losses, 1e-4);
      }),
    );
  });

  it("samples from the softmax at its temperature, and reports the loss of watched tokens", async () => {
    const prompt = batch[1].input_ids;
    const logits = logitsAt(model, prompt, [prompt.length - 1]);
    const softmax = (temperature) => {
      const odds = [...logits].map((logit) => Math.exp(logit / temperature));
      return odds.map((each) => each / odds.reduce((a, b) => a + b));
    };
    const branches = Array.from({ length: 8000 }, (_, i) => ({
      maxTokens: 1,
      sampling: { temperature: 0.6, random: new Random("sampling", i) },
    }));
    const [replies] = await generate(model, [{ prompt, branches, watched: [4] }]);
    const shares = softmax(0.6).map(
      (_, token) => replies.filter(({ tokens }) => tokens[0] === token).length / 8000,
    );
    assertClose(shares, softmax(0.6), 0.02);
    assertClose(replies[0].losses[0], -Math.log(softmax(1)[4]), 1e-5);
  });
});

describe("a model folder", () => {
  it("gives back the weights and the settings, an infinite alpha included", () => {
    const args = new Args({
      ...TINY,
      tie_word_embeddings: false,
      cot_example_prob_recipe_info: { alpha: Infinity },
    });
    const model = new Model(args).initialize();
    const folder = scratch();
    saveModel(model, folder);
    const loaded = loadModel(folder);
    assert.deepEqual(loaded.weights(), model.weights());
    assert.deepEqual(loaded.args, args);
    assert.throws(
      () => loadModel(folder, { intermediate_size: 8 }),
      /gate_proj.weight has shape \[24,16\]; the model needs \[8,16\]/,
    );
    [model, loaded].forEach((each) => each.dispose());
  });

  it("does not name the store of the run that made it", () => {
    const model = new Model(new Args({ ...TINY, output_base_dir: "/home/me/runs" })).initialize();
    const folder = scratch();
    saveModel(model, folder);
    model.dispose();
    assert.doesNotMatch(readFileSync(join(folder, "config.json"), "utf8"), /home\/me/);
  });

  it("starts from N(0, initializer_range²) weights and unit gains", () => {
    const model = new Model(new Args({ ...TINY, vocab_size: 2000 })).initialize();
    const { "model.embed_tokens.weight": table, "model.norm.weight": gain } = model.weights();
    assertClose(
      Math.sqrt(table.values.reduce((sum, x) => sum + x * x, 0) / table.values.length),
      0.2,
      0.003,
    );
    assert.deepEqual(new Set(gain.values), new Set([1]));
    model.dispose();
  });
});
