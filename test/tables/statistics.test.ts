import assert from "node:assert/strict";
import { join } from "node:path";
import { atEnd, compare, plot, Random, summarize, toFrame, toRows, where } from "cot-icl-lab";
import * as fc from "fast-check";
import { range } from "../../dist/base/collections.js";
import { assertClose, scratch } from "../helpers.ts";

const ARMS = ["a", "b-c"];
const EVALUATIONS = ["training", "alone"];

/** Sweeps whose runs differ in length, with a loss at every step and an accuracy at every second. */
const sweeps = fc
  .record({
    seeds: fc.integer({ min: 1, max: 4 }),
    lengths: fc.tuple(fc.constantFrom(2, 4), fc.constantFrom(2, 4, 6)),
    source: fc.nat(),
  })
  .map(({ seeds, lengths, source }) => {
    const random = new Random("trial", source);
    const value = () => random.below(1000) / 1000;
    const rows = ARMS.flatMap((arm, i) =>
      range(seeds).flatMap((seed) =>
        EVALUATIONS.flatMap((evaluation) =>
          range(lengths[i]).map((done) => ({
            arm,
            seed,
            evaluation,
            step: done + 1,
            loss: value(),
            accuracy: done % 2 ? value() : null,
          })),
        ),
      ),
    );
    return { rows, seeds, lengths };
  });

const average = (values) => values.reduce((a, b) => a + b) / values.length;
const accuracies = (rows, wanted) =>
  rows
    .filter(
      (row) =>
        row.accuracy !== null && Object.entries(wanted).every(([key, value]) => row[key] === value),
    )
    .map((row) => row.accuracy);

describe("on random sweeps", () => {
  const holds = (property) => fc.assert(fc.property(sweeps, property));

  it("summarize averages over seeds, and nothing else", () =>
    holds(({ rows, seeds, lengths }) => {
      const summary = toRows(summarize(toFrame(rows), "accuracy", ["arm", "step"]));
      assert.equal(summary.length, lengths[0] + lengths[1]);
      for (const { arm, step, evaluation, mean, n } of summary) {
        assert.equal(n, seeds);
        assertClose(mean, average(accuracies(rows, { arm, step, evaluation })), 1e-12);
      }
    }));

  it("compare gives the difference wherever both sides were measured", () =>
    holds(({ rows, lengths }) => {
      const differences = toRows(
        compare(toFrame(rows), {
          value: "accuracy",
          of: { arm: "a" },
          minus: { arm: "b-c" },
          by: ["step"],
        }),
      );
      assert.equal(differences.length, Math.min(...lengths));
      for (const { step, evaluation, mean } of differences) {
        const [first, second] = ARMS.map((arm) =>
          average(accuracies(rows, { arm, step, evaluation })),
        );
        assertClose(mean, first - second, 1e-12);
      }
    }));

  it("atEnd keeps every run, at its own last step", () =>
    holds(({ rows, lengths }) => {
      assert.deepEqual(
        toRows(atEnd(toFrame(rows))),
        rows.filter(({ arm, step }) => step === lengths[ARMS.indexOf(arm)]),
      );
    }));

  it("danfo filters a filtered, sorted frame as a list would be", () =>
    holds(({ rows }) => {
      const frame = toFrame(rows);
      const later = frame.query(frame.column("step").gt(1)).sortValues("loss");
      const expected = toRows(later).filter(({ arm }) => arm === "b-c");
      const mask = later.column("arm").eq("b-c");
      for (const filtered of [
        later.query(mask),
        later.loc({ rows: mask }),
        later.iloc({ rows: mask.values }),
      ])
        assert.deepEqual(toRows(filtered), expected);
      assert.deepEqual(
        later.column("loss").iloc(mask.values).values,
        expected.map(({ loss }) => loss),
      );
      assert.throws(() => later.query(frame.column("arm").eq("a")), /condition has/);
    }));

  it("danfo's grouped mean skips empty cells", () =>
    holds(({ rows }) => {
      const groups = toRows(toFrame(rows).groupby(["arm", "evaluation"]).agg({ accuracy: "mean" }));
      assert.equal(groups.length, 4);
      for (const { arm, evaluation, accuracy_mean } of groups)
        assertClose(accuracy_mean, average(accuracies(rows, { arm, evaluation })), 1e-12);
    }));
});

describe("a frame with missing values, Infinity and lists", () => {
  const ROWS = [
    { alpha: Infinity, n_inputs: [1, 2], head: 0, index: 5, loss: null, note: 'a "b", c' },
    { alpha: 0, n_inputs: [3], head: 1, index: 6, loss: 0.5, note: "d" },
    { alpha: 0, n_inputs: [3], head: 2, index: 7, loss: 1.5, note: "e" },
  ];

  it("compares, describes and prints rightly", () => {
    const frame = toFrame(ROWS);
    assert.equal(frame.query(frame.column("loss").lt(1e-9)).shape[0], 0);
    assert.equal(frame.describe().at("mean", "loss"), 1);
    assert.equal(frame.head(2).shape[0], 2);
    assert.match(frame.tail(1).toString(), /1\.5/);
    assert.deepEqual(toRows(frame.groupby(["alpha"]).agg({ head: "sum" })).map(Object.values), [
      [0, 3],
      [Infinity, 0],
    ]);
  });

  it("comes back whole from a CSV file", async () => {
    const danfo = await import("../../dist/tables/danfo.js").then((module) => module.default);
    const filePath = join(scratch(), "frame.csv");
    danfo.toCSV(toFrame(ROWS), { filePath });
    assert.deepEqual(toRows(await danfo.readCSV(filePath)), toRows(toFrame(ROWS)));
  });

  it("lists the values that exist when a filter leaves no rows", () => {
    assert.throws(() => where(ROWS, { alpha: 2 }), /alpha.*0.*(Infinity|∞)|alpha.*(Infinity|∞).*0/);
  });

  it("is not plotted with two conditions averaged, or with an unknown option", () => {
    const rows = EVALUATIONS.map((evaluation) => ({ seed: 1, evaluation, step: 1, accuracy: 0.5 }));
    assert.throws(() => plot(rows, { x: "step", y: "accuracy" }), /differ in evaluation/);
    assert.throws(() => plot(rows, { x: "step", y: "accuracy", colour: "evaluation" }), /colour/);
  });
});
