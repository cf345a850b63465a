import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as tf from "@tensorflow/tfjs-core";
import { Args, loadModel, offsetTokens, Run, TokenizedDataset, Trainer } from "cot-icl-lab";
import { ModelFolder } from "../../dist/huggingface/model-folder.js";
import { runKey } from "../../dist/runs/identity.js";
import { evaluateTarget } from "../../dist/sweeps/evaluate-target.js";
import { trainRun } from "../../dist/sweeps/train-run.js";
import { itemsOf } from "../../dist/training/items.js";
import { batchAt } from "../../dist/training/loop.js";
import {
  assertClose,
  cli,
  fileOf,
  jsonLines,
  scratch,
  stoppingAt,
  TINY_QWEN,
  WORDS,
} from "../helpers.ts";

const LORA = { ...WORDS, lora_rank: 3, lora_alpha: 6 };

function copyOfModel() {
  const folder = join(scratch(), "base");
  cpSync(TINY_QWEN, folder, { recursive: true });
  return folder;
}

for (const variant of [{ compile: true }, { compile: false }, { optimizer: "muon" }]) {
  it(`LoRA computes with W + scale·BA, and has the chain rule's gradients, with ${JSON.stringify(variant)}`, async () => {
    const trainer = new Trainer(new Args({ ...LORA, ...variant }));
    trainer.model.initialize();
    const items = itemsOf(trainer.model, "train");
    for (const step of [1, 2, 3]) await trainer.step(batchAt(items, step), step);
    const folder = join(scratch(), "merged");
    trainer.saveModel(folder);
    const [base, merged] = [TINY_QWEN, folder].map((each) => loadModel(each).weights());
    const state = trainer.model.weights();

    const full = new Trainer(new Args(WORDS));
    full.model.setWeights(merged);
    const losses = [
      await trainer.accumulate(batchAt(items, 4)),
      await full.accumulate(batchAt(items, 4)),
    ];
    assertClose(losses[0], losses[1], 1e-5);
    const [gradients, whole] = [trainer.gradients(), full.gradients()];

    const matrix = ({ values, shape }) => tf.tensor(values, shape);
    const twice = (...product) => tf.mul(tf.matMul(...product), 2).dataSync();
    tf.tidy(() => {
      for (const name of Object.keys(base)) {
        if (!/_proj.weight/.test(name)) {
          assert.deepEqual(merged[name], base[name]);
          continue;
        }
        const [a, b, dW] = [state[`lora_A/${name}`], state[`lora_B/${name}`], whole[name]].map(
          matrix,
        );
        const change = merged[name].values.map((value, i) => value - base[name].values[i]);
        assert.ok(change.some((value) => Math.abs(value) > 1e-4));
        assertClose(change, twice(b, a), 1e-6, name);
        assertClose(gradients[`lora_A/${name}`].values, twice(b, dW, true), 1e-5, name);
        assertClose(gradients[`lora_B/${name}`].values, twice(dW, a, false, true), 1e-5, name);
      }
    });
    [trainer, full].forEach(({ model }) => model.dispose());
  });
}

describe("fine-tuning", () => {
  it("resumes LoRA to the same bytes", async () => {
    const [args, out] = [new Args(LORA), scratch()];
    await assert.rejects(trainRun(args, { out, ...stoppingAt(3) }), /stop/);
    const [resumed, straight] = [
      await trainRun(args, { out }),
      await trainRun(args, { out: scratch() }),
    ];
    const bytes = (run) => readFileSync(run.path("final_model/model.safetensors"));
    assert.ok(bytes(resumed).equals(bytes(straight)));
  });

  it("learns the words' format, and the run stays whole when its base is gone", async () => {
    const base = copyOfModel();
    const settings = {
      ...WORDS,
      pretrained_model: base,
      n_tasks: 800,
      batch_size: 4,
      decay_fraction: 0.5,
      checkpoint_every_n_steps: 1000,
    };
    const options = { modes: ["think", "answer"], dropped: [0, 2] };
    const untuned = await evaluateTarget(settings, options, {});
    assert.deepEqual(
      untuned.map((row) => row.format_accuracy),
      [0, 0, 0, 0],
    );

    const { folder } = await trainRun(new Args(settings), { out: scratch() });
    renameSync(base, `${base} moved`);
    const rows = jsonLines(
      cli("eval", folder, "--modes", "think,answer", "--dropped", "0,2").stdout,
    );
    assert.deepEqual(
      rows.map((row) => [row.mode, row.dropped, row.format_accuracy, row.steps_written]),
      [
        ["think", 0, 1, 1],
        ["answer", 0, 1, 0],
        ["think", 2, 1, 1],
        ["answer", 2, 1, 0],
      ],
    );
    const final = join(folder, "final_model");
    assert.ok(readdirSync(final).includes("chat_template.jinja"));
    assert.equal(new ModelFolder(final).config.model_type, "qwen2");
    assert.ok(!("hidden_size" in JSON.parse(readFileSync(join(folder, "args.json"), "utf8"))));
    loadModel(final).dispose();
  });

  it("knows a base folder by its contents, not its path", () => {
    const base = copyOfModel();
    const key = (pretrained_model) => runKey(new Args({ ...WORDS, pretrained_model }));
    assert.equal(key(base), key(TINY_QWEN));
    const shard = join(base, "model-00001-of-00002.safetensors");
    writeFileSync(shard, readFileSync(shard).fill(0, 9000, 9002));
    assert.notEqual(key(base), key(TINY_QWEN));
  });

  it("learns offset tokens, and reports replies in the task's own ids", async () => {
    const task = {
      vocab_size: 13,
      n_inputs: 1,
      n_parents: 1,
      chain_length: 1,
      n_examples: 3,
      num_unique_H: 1,
    };
    const args = new Args({
      ...task,
      prompt_strategy: "cot_special_token",
      pretrained_model: TINY_QWEN,
      token_offset: 300,
      lr: 0.01,
      batch_size: 8,
      n_tasks: 800,
      n_eval_tasks: 20,
      log_analyses: ["subspace_similarity", "attention_precision"],
    });
    assert.deepEqual(
      itemsOf({ args, source: new ModelFolder(TINY_QWEN) }, "train").get(5),
      offsetTokens(new TokenizedDataset(args).get(5), 300),
    );
    const run = Run.open((await trainRun(args, { out: scratch() })).folder);
    const replies = [];
    const [row] = await evaluateTarget(
      run,
      {},
      { onPrediction: (each) => replies.push(...each.replies) },
    );
    assert.ok(row.format_accuracy === 1 && row.accuracy > row.floor);
    assert.ok(replies.flat().every((id) => id >= 0 && id < 13));
  });

  for (const [changes, message] of [
    [{ task: "tokens" }, /token_offset and vocab_size add up to 2024; the model has 420/],
    [{ log_analyses: ["subspace_similarity"] }, /log_analyses needs task "tokens"/],
    [{ n_examples: 400 }, /the model reads at most 4096/],
  ]) {
    it(`refuses before it makes a folder: ${message.source}`, () => {
      const out = scratch();
      const { stderr } = cli(
        "train",
        fileOf("config.json", { ...WORDS, ...changes }),
        "--out",
        out,
      );
      assert.match(stderr, message);
      assert.deepEqual(readdirSync(out), []);
    });
  }
});
