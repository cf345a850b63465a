import assert from "node:assert/strict";
import * as tf from "@tensorflow/tfjs-core";
import { Args, evaluate, Model, predictions, toRows, train } from "cot-icl-lab";
import { expandCard } from "../../dist/sweeps/card.js";
import { cli, fileOf, scratch, TINY } from "../helpers.ts";

describe("a setting", () => {
  it("in an arm is obeyed, or refused if the card sets it elsewhere", () => {
    const jobs = (card) => expandCard({ name: "card", settings: TINY, ...card });
    assert.deepEqual(
      jobs({ arms: { a: { seed: 1 }, b: { seed: 2 } } }).map(({ args }) => args.seed),
      [1, 2],
    );
    assert.throws(() => jobs({ arms: { slow: { lr: 1e-4 } }, grid: { lr: [0.003] } }), /lr/);
  });

  it("for hybrid prompts is refused under another strategy", () => {
    assert.throws(
      () => new Args({ prompt_strategy: "cot", eval_cot_example_prob: 0.5 }),
      /eval_cot_example_prob/,
    );
  });

  it("labels no row with more dropped chains than it has demonstrations", async () => {
    const model = new Model(new Args({ ...TINY, compile: false })).initialize();
    const rows = toRows(await evaluate(model, { dropped: [3], n_examples: [2, 4], count: 2 }));
    assert.deepEqual(
      rows.map(({ dropped }) => dropped),
      [1, 3],
    );
  });

  it("leaves room for the true reply", async () => {
    const model = new Model(new Args({ ...TINY, compile: false, max_pred_tokens: 1 })).initialize();
    const silence = { "blocks.1.hook_resid_post": (x) => tf.mul(x, 0) };
    const [{ replies }] = toRows(await predictions(model, { count: 1, hooks: silence }));
    assert.ok(replies.split(" ").length >= 7);
  });

  it("from elsewhere points to ours", () => {
    assert.throws(() => new Args({ learning_rate: 0.1 }), /learning_rate.*\blr\b/);
  });

  it("that would take years is not started", async () => {
    const settings = { num_hidden_layers: 1, output_base_dir: scratch(), n_tasks: 1e9 };
    await assert.rejects(train(settings), /Nothing was started.*allowLong/);
  });

  it("nested deeply or in a circle gets a short refusal", () => {
    for (const text of [
      `lr: ${"[".repeat(20_000)}${"]".repeat(20_000)}`,
      "plugin_settings: &a { b: *a }",
    ]) {
      const { status, stderr } = cli("generate", fileOf("config.yaml", text));
      assert.equal(status, 1);
      assert.match(stderr, /^[^\n]{10,400}\n$/);
    }
  });
});
