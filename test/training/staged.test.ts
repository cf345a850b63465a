import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Args, runs, TokenizedDataset, toRows, Trainer } from "cot-icl-lab";
import { mapValues } from "../../dist/base/collections.js";
import { SETTING_GROUPS } from "../../dist/config/schema.js";
import { trainRun } from "../../dist/sweeps/train-run.js";
import { itemsOf } from "../../dist/training/items.js";
import { batchAt } from "../../dist/training/loop.js";
import { assertArraysClose, cli, fileOf, scratch, startCli, TINY, WORDS } from "../helpers.ts";

const bytesOf = (run) =>
  ["final_model/model.safetensors", "metrics.jsonl"].map((file) => readFileSync(run.path(file)));
const inNewStore = (settings) => new Args({ ...TINY, output_base_dir: scratch(), ...settings });

describe("staged training", () => {
  it("extends a shorter run to the bytes of an unbroken one", async () => {
    const args = inNewStore({ n_tasks: 120 });
    await trainRun(args.with({ n_tasks: 60 }));
    const steps = [];
    const extended = await trainRun(args, { onStep: (step) => steps.push(step) });
    assert.equal(steps[0], 15);
    assert.deepEqual(bytesOf(extended), bytesOf(await trainRun(inNewStore({ n_tasks: 120 }))));
  });

  it("takes no head start from steps that differ", async () => {
    const args = inNewStore({ n_tasks: 120, decay_fraction: 1 });
    await trainRun(args.with({ n_tasks: 60 }));
    const steps = [];
    await trainRun(args, { onStep: (step) => steps.push(step) });
    assert.equal(steps[0], 0);
  });

  const curriculum = [
    { steps: 4, chain_length: 1, n_examples: 2 },
    { steps: 8, cot_example_prob: 1 },
  ];

  it("goes through a curriculum's stages in order", () => {
    const dataset = new TokenizedDataset({ ...TINY, curriculum });
    const sizes = [0, 15, 16, 79]
      .map((index) => dataset.task(index))
      .map(({ adj_list, examples }) => [adj_list.length, examples.length]);
    assert.deepEqual(sizes, [
      [1, 2],
      [1, 2],
      [2, 4],
      [2, 4],
    ]);
  });

  it("resumes a killed curriculum to the bytes of an unbroken one", async () => {
    const settings = {
      ...TINY,
      curriculum: [...curriculum, { steps: 300, n_inputs: 3 }],
      n_tasks: 1600,
      eval_every_n_steps: 200,
      checkpoint_every_n_steps: 50,
      log_every_n_steps: 60,
    };
    const [config, out] = [fileOf("config.json", settings), scratch()];
    const child = startCli("train", config, "--out", out);
    await once(child.stdout, "data");
    child.kill("SIGKILL");
    await once(child, "exit");
    assert.ok(!existsSync(join(out, "final_model")));
    const [resumed, unbroken] = [
      await trainRun(new Args(settings), { out }),
      await trainRun(inNewStore(settings)),
    ];
    assert.deepEqual(bytesOf(resumed), bytesOf(unbroken));
  });

  for (const start of ["init_from", "pretrained_model"]) {
    it(`keeps the world of the model in ${start}, under another seed`, async () => {
      const first = await trainRun(inNewStore({ seed: 1 }));
      const task = Object.fromEntries(
        Object.entries(TINY).filter(([name]) => !(name in SETTING_GROUPS.model)),
      );
      const settings = {
        ...task,
        [start]: first.path("final_model"),
        ...(start !== "init_from" && { token_offset: 0 }),
      };
      const second = await trainRun(
        new Args({ ...settings, seed: 2, lr: 1e-9, output_base_dir: scratch() }),
      );
      assert.equal(second.args.world_seed, first.args.world_seed);
      const [before, after] = [first, second].map((run) => run.model().weights());
      assertArraysClose(after, before, 1e-6);
    });
  }

  it("refuses a step past the plan", async () => {
    const trainer = new Trainer(new Args(TINY));
    trainer.model.initialize();
    await assert.rejects(trainer.step(batchAt(new TokenizedDataset(TINY), 1), 21), /21.*20/);
    trainer.model.dispose();
  });
});

describe("recomputing activations", () => {
  for (const [name, settings] of Object.entries({
    "from scratch": TINY,
    "with LoRA": { ...WORDS, lora_rank: 2 },
  })) {
    it(`gives the same gradients ${name}`, async () => {
      const gradients = [];
      for (const recompute_activations of [false, true]) {
        const trainer = new Trainer(new Args({ ...settings, recompute_activations }));
        const items = itemsOf(trainer.model.initialize(), "train");
        await trainer.step(batchAt(items, 1), 1);
        await trainer.accumulate(batchAt(items, 2));
        gradients.push(mapValues(trainer.gradients(), ({ values }) => ({ values })));
        trainer.model.dispose();
      }
      assertArraysClose(gradients[0], gradients[1], 1e-5);
    });
  }
});

describe("the list of runs", () => {
  it("shows the settings that differ, and forgets a deleted run", async () => {
    const args = inNewStore({ n_tasks: 8, compile: false });
    for (const lr of [0.0001, 0.0003]) await trainRun(args.with({ lr }));
    const rows = toRows(await runs(args.output_base_dir));
    assert.deepEqual(rows.map(({ lr }) => lr).sort(), [0.0001, 0.0003]);
    assert.ok(!("hidden_size" in rows[0]));
    assert.equal(cli("runs", "--store", args.output_base_dir, "--delete", rows[0].key).status, 0);
    assert.deepEqual(
      toRows(await runs(args.output_base_dir)).map(({ key }) => key),
      [rows[1].key],
    );
  });
});
