import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import {
  Args,
  dryRun,
  registerDagStrategy,
  registerModelFamily,
  registerProcessor,
  registerPromptStrategy,
  registerRecipe,
  sweep,
  TokenizedDataset,
  toRows,
} from "cot-icl-lab";
import { runKey } from "../../dist/runs/identity.js";
import { expandCard } from "../../dist/sweeps/card.js";
import { jobSeconds } from "../../dist/sweeps/job-costs.js";
import { tidyRows } from "../../dist/sweeps/results.js";
import { sweepJobs } from "../../dist/sweeps/sweep.js";
import { trainRun } from "../../dist/sweeps/train-run.js";
import { scratch, stoppingAt, TINY } from "../helpers.ts";

const ALPHA = "cot_example_prob_recipe_info.alpha";

describe("a card", () => {
  const card = {
    name: "c",
    settings: TINY,
    seeds: [1, 2],
    arms: { wide: { hidden_size: 32 }, plain: {} },
    grid: { [ALPHA]: [0, "inf"] },
    scales: { laptop: { settings: { lr: 0.5 } }, smoke: { seeds: [9], grid: {} } },
  };

  it("crosses its arms, grid and seeds", () => {
    const jobs = expandCard(card);
    assert.equal(jobs.length, 8);
    assert.deepEqual(jobs[3].labels, { arm: "wide", alpha: Infinity, seed: 2 });
    const { hidden_size, lr, world_seed, cot_example_prob_recipe_info } = jobs[3].args;
    assert.deepEqual(
      [hidden_size, lr, world_seed, cot_example_prob_recipe_info.alpha],
      [32, 0.5, 2, Infinity],
    );
    assert.deepEqual(
      expandCard(card, { scale: "smoke" }).map(({ labels }) => labels),
      [
        { arm: "wide", seed: 9 },
        { arm: "plain", seed: 9 },
      ],
    );
  });

  it("keeps a varied lr apart from the rate of each step", () => {
    const [job] = expandCard({ name: "c", grid: { lr: [0.5] } });
    const parts = { training: { measure: "training", rows: [{ step: 1, lr: 0.1 }] } };
    const [{ lr, step_lr }] = tidyRows(job, { parts });
    assert.deepEqual([lr, step_lr], [0.5, 0.1]);
  });

  for (const [choice, message] of [
    [{ scale: "smok" }, /Did you mean "smoke"/],
    [{ seeds: [1, 1] }, /its values must differ/],
    [{ grid: { n_parents: [1, 3] } }, /In c at arm=wide n_parents=3 seed=1: n_parents is 3/],
    [{ grid: { lr: 1 } }, /grid.lr is 1; it must be a list/],
    [{ settings: { hidden_size: 8 } }, /The card varies hidden_size/],
    [{ evaluations: { e: { droped: 1 } } }, /Did you mean "dropped"/],
    [{ sedes: [1] }, /Did you mean "seeds"/],
    [{ seeds: [...Array(5000).keys()] }, /20000 runs/],
  ]) {
    it(`is refused with ${JSON.stringify(choice).slice(0, 50)}`, () =>
      assert.throws(() => expandCard(card, choice), message));
  }
});

describe("a sweep", () => {
  const store = scratch();
  const card = {
    name: "s",
    settings: { ...TINY, output_base_dir: store },
    grid: { [ALPHA]: [0, Infinity] },
    seeds: [1],
    evaluations: { drop: { dropped: [0, 3] } },
  };
  const trainedAt = () =>
    Object.fromEntries(
      readdirSync(store).map((key) => [key, statSync(join(store, key, "final_model")).mtimeMs]),
    );

  it("returns one tidy frame, and then redoes only what a change affects", async () => {
    assert.deepEqual(
      toRows(dryRun(card)).map(({ status, parameters, steps }) => [status, parameters, steps]),
      Array(2).fill(["to run", 4768, 20]),
    );
    const rows = toRows(await sweep(card));
    const dropped = rows.filter((row) => row.evaluation === "drop");
    assert.deepEqual(
      dropped.map((row) => [row.alpha, row.dropped]),
      [
        [0, 0],
        [0, 3],
        [Infinity, 0],
        [Infinity, 3],
      ],
    );
    assert.ok(rows.every((row) => row.floor > 0 && row.ceiling > row.floor));

    const before = trainedAt();
    assert.deepEqual(toRows(await sweep(card)), rows);
    const changed = toRows(
      await sweep(card, { grid: { [ALPHA]: [0, 1] }, evaluations: { drop: { dropped: 2 } } }),
    );
    assert.deepEqual(
      changed.filter((row) => row.evaluation === "drop").map((row) => row.dropped),
      [2, 2],
    );
    assert.equal(Object.keys(trainedAt()).length, 3);
    assert.deepEqual({ ...trainedAt(), ...before }, trainedAt());
  });

  it("counts the evaluations during training in a run's estimated time", () => {
    const secondsWith = (changes) =>
      jobSeconds({
        args: new Args({ ...TINY, eval_every_n_steps: 20, ...changes }),
        kind: "training",
        evaluations: {},
      });
    const plain = secondsWith({});
    for (const more of [
      { eval_every_n_steps: 10 },
      { eval_on_start: true },
      { n_eval_tasks: 1000 },
      { log_unseen: ["processors"] },
      { log_analyses: ["attention_precision"] },
    ])
      assert.ok(secondsWith(more) > plain, JSON.stringify(more));
  });

  it("counts the steps of an interrupted run from its first report on", async () => {
    const settings = { ...TINY, output_base_dir: scratch() };
    const jobs = expandCard({ name: "c", settings, seeds: [1, 2] });
    await assert.rejects(trainRun(jobs[1].args, stoppingAt(10)), /stop/);
    const reports = [];
    await sweepJobs(jobs, { workers: 1, onProgress: (fraction) => reports.push(fraction) });
    assert.ok(reports[0] >= 0.25 && reports[0] < 0.5, String(reports));
    assert.equal(reports.at(-1), 1);
  });

  it("goes on past a run that fails or kills its worker", async () => {
    registerRecipe("fatal", () => process.kill(process.pid, "SIGKILL"));
    const arms = {
      dies: { cot_example_prob_recipe_info: { type: "fatal" } },
      diverges: { lr: 1e6, weight_decay: 1 },
      fine: {},
    };
    const jobs = expandCard({ name: "f", settings: { ...TINY, output_base_dir: scratch() }, arms });
    const { rows, failures } = await sweepJobs(jobs, { workers: 1 });
    assert.match(failures.join("\n"), /arm=dies seed=42: .*SIGKILL.\narm=diverges seed=42: .*NaN/);
    assert.deepEqual(
      [...new Set(rows.filter((row) => !row.error).map((row) => row.arm))],
      ["fine"],
    );
  });
});

describe("registered functions", () => {
  const MINE = {
    ...TINY,
    dag_strategy: "first",
    processor: "scaled",
    prompt_strategy: "echo",
    model_type: "damped",
    cot_example_prob_recipe_info: { type: "step", at: 0.25 },
  };
  before(() => {
    registerDagStrategy("first", ({ chain_length }) =>
      Array.from({ length: chain_length }, () => [0]),
    );
    registerProcessor("scaled", (random) => {
      const factor = random.normal();
      return (x) => x.map((value) => factor * value);
    });
    registerRecipe("step", (progress, { at }) => Number(progress < at));
    registerPromptStrategy("echo", ({ input_tokens, chain_tokens }, { coin }) => ({
      question: input_tokens,
      reply: coin ? [input_tokens[0], ...chain_tokens] : chain_tokens.slice(-1),
      shows_chain: coin,
    }));
    registerModelFamily("damped", (args, { tf, llama }) => {
      const base = llama(args);
      return {
        ...base,
        forward: (weights, tokens, hooks) => tf.tanh(base.forward(weights, tokens, hooks)),
      };
    });
  });

  it("of all five kinds work together, here and in a sweep's workers", async () => {
    const items = [...new TokenizedDataset(MINE)];
    assert.deepEqual(items[0].adj_list, [[0], [0]]);
    assert.equal(items.filter((item) => item.input_ids.length === 20).length, 20);

    const store = scratch();
    const last = toRows(
      await sweep({ name: "mine", settings: { ...MINE, output_base_dir: store } }),
    ).at(-1);
    // With logits in -1..1 the loss cannot fall below log(1 + 20/e²).
    assert.ok(last.step === 20 && last.train_loss > 1.31);
    const config = JSON.parse(
      readFileSync(join(store, runKey(new Args(MINE)), "final_model", "config.json"), "utf8"),
    );
    assert.equal(config.model_type, "damped");
  });

  it("change the key of the runs that use them, through their code or their declared values", () => {
    const keysWith = (power) => {
      registerRecipe("mine", (progress) => progress ** power, { uses: { power } });
      return [{ cot_example_prob_recipe_info: { type: "mine" } }, {}].map((settings) =>
        runKey(new Args(settings)),
      );
    };
    const [first, again, other] = [2, 2, 3].map(keysWith);
    assert.deepEqual(first, again);
    assert.ok(first[0] !== other[0] && first[1] === other[1]);
  });

  it("are refused when they mention an undeclared value, or return nonsense", () => {
    const power = 2;
    const firstItem = (settings) => () => new TokenizedDataset({ ...TINY, ...settings }).get(0);
    registerRecipe("closure", (progress) => progress ** power);
    assert.throws(
      firstItem({ cot_example_prob_recipe_info: { type: "closure" } }),
      /uses: \{ power \}/,
    );
    registerRecipe("large", () => 2);
    assert.throws(firstItem({ cot_example_prob_recipe_info: { type: "large" } }), /returned 2/);
    registerDagStrategy("cycle", () => [[2], [0]]);
    assert.throws(firstItem({ dag_strategy: "cycle" }), /lists of earlier nodes/);
    assert.throws(() => registerDagStrategy("markov", () => []), /built in/);
  });
});
