import assert from "node:assert/strict";
import { once } from "node:events";
import fs, { existsSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { Args, Random, Run } from "cot-icl-lab";
import { runKey } from "../../dist/runs/identity.js";
import { trainRun } from "../../dist/sweeps/train-run.js";
import { fileOf, FIXTURES, scratch, startCli, stoppingAt, TINY } from "../helpers.ts";

const ARGS = new Args(TINY);

function outcome(folder) {
  return ["final_model/model.safetensors", "metrics.jsonl"].map((name) =>
    readFileSync(join(folder, name)),
  );
}

async function interruptedAt(step, out, args = ARGS) {
  await assert.rejects(trainRun(args, { out, ...stoppingAt(step) }), /stop/);
  return Run.open(out);
}

async function twoLines(stream) {
  const lines = createInterface({ input: stream })[Symbol.asyncIterator]();
  await lines.next();
  await lines.next();
}

describe("a run", () => {
  let whole;
  before(async () => void (whole = await trainRun(ARGS, { out: scratch() })));

  it("leaves settings, metrics, checkpoints and a final model", () => {
    assert.deepEqual(Run.open(whole.folder).args, ARGS);
    assert.deepEqual(
      whole.metrics().map(({ step }) => step),
      [3, 6, 9, 10, 12, 15, 18, 20],
    );
    assert.deepEqual(
      whole
        .metrics()
        .filter((line) => line.eval_loss > 0 && "accuracy" in line)
        .map(({ step }) => step),
      [10, 20],
    );
    assert.deepEqual(whole.checkpoints.steps(), [5, 10, 15, 20]);
    assert.deepEqual(readdirSync(whole.path("final_model")), ["config.json", "model.safetensors"]);
  });

  it("remembers its store when reopened, and so does its model", async () => {
    const args = ARGS.with({ output_base_dir: scratch(), compile: false, n_tasks: 4 });
    const run = Run.open((await trainRun(args)).folder);
    const model = run.model();
    assert.deepEqual([run.args, model.args], [args, args]);
    model.dispose();
  });

  it("is not trained again once finished", async () => {
    await trainRun(ARGS, { out: whole.folder, onStep: () => assert.fail("trained again") });
  });

  it("saves its place when interrupted, and resumes to the same bytes", async () => {
    const run = await interruptedAt(7, scratch());
    assert.deepEqual(run.checkpoints.steps(), [5, 7]);
    await trainRun(ARGS.with({ keep_checkpoints: 2 }), { out: run.folder });
    assert.deepEqual(
      readFileSync(run.path("final_model/model.safetensors")),
      outcome(whole.folder)[0],
    );
    assert.deepEqual(run.metrics(), whole.metrics());
    assert.deepEqual(run.checkpoints.steps(), [15, 20]);
  });

  it("refuses a folder that holds another run, or other files", async () => {
    await assert.rejects(
      trainRun(ARGS.with({ lr: 0.02 }), { out: whole.folder }),
      /different run: lr is 0.01 there and 0.02 here/,
    );
    const notes = fileOf("notes.txt", "mine");
    await assert.rejects(trainRun(ARGS, { out: join(notes, "..") }), /holds files but no run/);
    assert.deepEqual(readdirSync(join(notes, "..")), ["notes.txt"]);
  });

  it("names a truncated checkpoint, and goes on from the one before once it is removed", async () => {
    const run = await interruptedAt(12, scratch());
    const damaged = join(run.checkpoints.path(12), "optimizer.safetensors");
    truncateSync(damaged, statSync(damaged).size - 4);
    await assert.rejects(trainRun(ARGS, { out: run.folder }), /cut short[^]*go on from step 10/);
    assert.deepEqual(run.checkpoints.steps(), [5, 10, 12]);
    fs.rmSync(run.checkpoints.path(12), { recursive: true });
    assert.deepEqual(
      outcome((await trainRun(ARGS, { out: run.folder })).folder),
      outcome(whole.folder),
    );
  });

  it("reports a full disk, and keeps its last checkpoint", async () => {
    const [out, openSync, args] = [scratch(), fs.openSync, ARGS.with({ keep_checkpoints: 1 })];
    // Writes to /dev/full fail as they do on a full disk.
    const fillDisk = () =>
      (fs.openSync = (path, ...rest) =>
        openSync(String(path).endsWith("optimizer.safetensors") ? "/dev/full" : path, ...rest));
    try {
      await assert.rejects(
        trainRun(args, { out, onStep: (step) => step === 7 && fillDisk() }),
        /Could not write .*10: ENOSPC/,
      );
    } finally {
      fs.openSync = openSync;
    }
    assert.deepEqual(readdirSync(join(out, "checkpoints")), ["5"]);
    assert.deepEqual(outcome((await trainRun(args, { out })).folder), outcome(whole.folder));
  });

  it("stops at a loss of NaN, and keeps a good checkpoint", async () => {
    const out = scratch();
    const diverging = ARGS.with({
      lr: 1e6,
      weight_decay: 1,
      checkpoint_every_n_steps: 1,
      keep_checkpoints: 1,
    });
    await assert.rejects(
      trainRun(diverging, { out }),
      /NaN or infinite at step \d+.*checkpoint of step \d+ is kept/,
    );
    const model = Run.open(out).model();
    assert.ok(Object.values(model.weights()).every(({ values }) => values.every(Number.isFinite)));
    assert.ok(!existsSync(join(out, "final_model")));
    model.dispose();
  });

  it("has a key that follows every setting but the housekeeping ones", () => {
    const keyWith = (changes) => runKey(ARGS.with(changes));
    assert.equal(
      keyWith({ keep_checkpoints: 1, output_base_dir: "elsewhere", world_seed: 42 }),
      runKey(ARGS),
    );
    const changes = [
      {},
      { seed: 1 },
      { world_seed: 1 },
      { rope_scaling: null },
      { temperature: 1 },
      { cot_example_prob_recipe_info: { alpha: 0 } },
      { cot_example_prob_recipe_info: { alpha: Infinity } },
    ];
    assert.equal(new Set(changes.map(keyWith)).size, changes.length);
  });

  it("of format version 1 still opens, and resumes to the result that it had then", async () => {
    const out = join(scratch(), "run");
    fs.cpSync(join(FIXTURES, "run-v1"), out, { recursive: true });
    const run = Run.open(out);
    const then = run.metrics().at(-1);
    await trainRun(run.args, { out });
    assert.ok(Math.abs(run.metrics().at(-1).eval_loss - then.eval_loss) < 1e-3);
  });
});

describe("a run in processes of its own", () => {
  const settings = {
    ...TINY,
    optimizer: "muon",
    n_tasks: 1600,
    eval_every_n_steps: 40,
    checkpoint_every_n_steps: 2,
    keep_checkpoints: 2,
  };
  const config = fileOf("config.json", settings);
  const finish = async (out) =>
    assert.deepEqual(await once(startCli("train", config, "--out", out), "exit"), [0, null]);
  let expected;
  before(
    async () =>
      void (expected = outcome((await trainRun(new Args(settings), { out: scratch() })).folder)),
  );

  it("survives SIGKILL at 20 random moments, to the same weights and metrics", async function () {
    this.timeout(300_000);
    const [out, random] = [scratch(), new Random("sampling", 1)];
    for (let kills = 0; kills < 20; kills++) {
      const child = startCli("train", config, "--out", out);
      // Most kills land among the steps and checkpoints; every fifth lands in the start-up.
      if (kills % 5 > 0) await twoLines(child.stdout);
      await setTimeout(random.uniform() * (kills % 5 > 0 ? 30 : 500));
      child.kill("SIGKILL");
      assert.deepEqual(await once(child, "exit"), [null, "SIGKILL"]);
    }
    assert.ok(Run.open(out).checkpoints.steps().at(-1) > 20);
    await finish(out);
    assert.deepEqual(outcome(out), expected);
  });

  it("is trained once when two processes ask for it", async () => {
    const out = scratch();
    await Promise.all([finish(out), finish(out)]);
    assert.deepEqual(outcome(out), expected);
  });
});
