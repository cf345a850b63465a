import assert from "node:assert/strict";
import fs from "node:fs";
import { mock } from "node:test";
import { Args, evaluate, predictions, specialTokens, TokenizedDataset, toRows } from "cot-icl-lab";
import { mean } from "simple-statistics";
import { evaluateRows, evaluationLoss } from "../../dist/evaluation/evaluate.js";
import { Tally } from "../../dist/evaluation/tally.js";
import { tokenReader } from "../../dist/evaluation/token-set.js";
import { trainRun } from "../../dist/sweeps/train-run.js";
import { assertClose, scratch, TINY } from "../helpers.ts";

describe("scoring replies", () => {
  const {
    think_start: think,
    think_end: done,
    answer_start: open,
    answer_end: close,
    eos,
  } = specialTokens(21);
  const chain = [3, 7];
  const reply = (...tokens) =>
    tokenReader(new Args(TINY))({
      tokens,
      length: tokens.length,
      losses: tokens.map((_, step) => [step, 10 * step]),
    });

  it("counts any reply that does not end <ans> y </ans> <eos> as wrong", () => {
    const tally = new Tally(new Args(TINY));
    const replies = [
      reply(think, 3, done, open, 7, close, eos),
      reply(think, 4, done, open, 7, close, eos),
      reply(think, 3, done, open, 7, eos),
      reply(open, 6, close, eos),
    ];
    assert.deepEqual(
      replies.map((each) => tally.add(chain, [each])),
      [7, 7, null, 6],
    );
    assert.deepEqual(tally.metrics(), {
      accuracy: 0.5,
      format_accuracy: 0.75,
      steps_written: 0.75,
      accuracy_at_1: 0.5,
      loss_at_1: 1,
      accuracy_at_2: 0.5,
      loss_at_2: 30,
      right_steps_right_answer: 0.25,
      right_steps_wrong_answer: 0.25,
      wrong_steps_right_answer: 0.25,
      wrong_steps_wrong_answer: 0.25,
      length_p50: 6,
      length_p90: 7,
      length_p99: 7,
    });
  });

  it("gives malformed replies no vote", () => {
    const malformed = reply(open, 6, eos);
    assert.equal(
      new Tally(new Args(TINY)).add(chain, [
        malformed,
        malformed,
        malformed,
        reply(open, 5, close, eos),
        reply(open, 7, close, eos),
        reply(open, 7, close, eos),
      ]),
      7,
    );
  });
});

describe("evaluating a trained model", () => {
  const LEARNS = {
    ...TINY,
    n_tasks: 4000,
    batch_size: 16,
    n_eval_tasks: 600,
    num_unique_H: 1,
    eval_every_n_steps: 1000,
    checkpoint_every_n_steps: 10,
  };
  let run, model;
  before(async () => {
    run = await trainRun(new Args(LEARNS), { out: scratch() });
    model = run.model();
  });
  after(() => model.dispose());

  it("lands between the floor and the ceiling", async () => {
    const rows = await evaluateRows(model, { modes: ["think", "answer"], dropped: [0, 3] });
    assert.equal(rows.length, 4);
    for (const { accuracy, ceiling, format_accuracy } of rows)
      assert.ok(accuracy <= ceiling + 0.03 && format_accuracy > 0.9);
    assert.ok(rows[0].accuracy > rows[0].floor);
    assert.deepEqual(
      rows.map((row) => row.steps_written),
      [1, 0, 1, 0],
    );
  });

  it("gives a condition the same result alone as among others", async () => {
    const among = await evaluateRows(model, {
      modes: ["free", "answer"],
      dropped: [0, 2],
      temperature: [0, 1],
      count: 50,
      bounds: false,
    });
    const [alone] = await evaluateRows(model, {
      modes: "answer",
      dropped: 2,
      temperature: 1,
      count: 50,
      bounds: false,
    });
    assert.deepEqual([alone.accuracy, alone.length_p90], [among[7].accuracy, among[7].length_p90]);
  });

  it("gains from a majority vote at a high temperature", async () => {
    const [one, many] = await evaluateRows(model, {
      temperature: 1.5,
      samples: [1, 16],
      bounds: false,
    });
    assert.ok(many.accuracy > one.accuracy + 0.05);
  });

  it("keeps predictions that add up to the accuracy", async () => {
    const rows = toRows(await predictions(run, { count: 40 }));
    assert.equal(rows.length, 40);
    assertClose(
      mean(rows.map((row) => Number(row.correct))),
      toRows(await evaluate(run, { count: 40 }))[0].accuracy,
      1e-6,
    );
  });

  it("takes other sizes, each example as the query, and any checkpoint", async () => {
    const longer = toRows(await predictions(model, { chain_length: 4, count: 1 }));
    assert.equal(longer[0].true_chain.split(" ").length, 4);
    const byExample = await evaluateRows(model, { by_example: true, count: 100 });
    assert.deepEqual(
      byExample.map((row) => row.n_examples),
      [1, 2, 3, 4],
    );
    assert.ok(byExample[0].ceiling < byExample[3].ceiling);
    const [early] = toRows(await evaluate(run, { checkpoint: 10, count: 100 }));
    assert.ok(early.step === 10 && early.accuracy < byExample[3].accuracy);
  });

  it("writes nothing into a run that it may not write to", async () => {
    const options = { count: 7, bounds: false };
    const stored = () => fs.readFileSync(run.path("results.jsonl"), "utf8");
    await evaluate(run, { ...options, count: 3 });
    const before = stored();
    // Permissions would not stop a test that runs as root.
    const refusal = mock.method(fs, "accessSync", () => assert.fail("EROFS"));
    const rows = toRows(await evaluate(run, options).finally(() => refusal.mock.restore()));
    assert.equal(stored(), before);
    assertClose(rows[0].accuracy, toRows(await evaluate(run, options))[0].accuracy, 1e-4);
    assert.notEqual(stored(), before);
  });

  it("averages the loss over tokens, not over batches", async () => {
    assertClose(
      await evaluationLoss(model),
      await model.meanLoss([...new TokenizedDataset(model.args, "eval")]),
      1e-5,
    );
  });

  it("refuses options that mean nothing", async () => {
    await assert.rejects(evaluateRows(model, { dropped: 4 }), /dropped is 4; it must be at most 3/);
    await assert.rejects(evaluateRows(model, { modes: ["thnk"] }), /Did you mean "think"/);
    await assert.rejects(evaluateRows(model, { samples: 4 }), /need a temperature/);
    await assert.rejects(evaluate(run, { checkpoint: 3 }), /checkpoint is 3; .* has 10, 20/);
  });
});
