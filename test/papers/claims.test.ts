import assert from "node:assert/strict";
import { Random } from "cot-icl-lab";
import { range } from "../../dist/base/collections.js";
import { CLAIMS } from "../../dist/papers/claims/index.js";
import { judge } from "../../dist/papers/claims/verdicts.js";
import { expandCard } from "../../dist/sweeps/card.js";
import { readResult, recordedResultPath, tidyRows } from "../../dist/sweeps/results.js";

const MEASURES = [
  "accuracy",
  "accuracy_at_1",
  "subspace_similarity",
  "attention_precision",
  "coverage",
];
const BASELINES = { floor: 0.1, blind: 0.1, similarity_chance: 0.1, precision_chance: 0.1 };
const hasCot = (row) => Number(row.prompt_strategy === "cot");
const isMiddle = ({ alpha }) => Number(alpha > 0 && alpha < Infinity);

/** By card, made-up heights from 0 to 1 that agree with the papers. `time` is the share of training. */
const AS_PUBLISHED = {
  "coverage-activation": (row) => Number(["leaky_relu", "identity"].includes(row.activation)),
  transition: (row, time) => Number(time > (hasCot(row) ? 0.3 : 0.7)),
  "depth-examples": (row, _, most) =>
    hasCot(row) *
    Number(
      row.num_hidden_layers === most("num_hidden_layers") || row.n_examples === most("n_examples"),
    ),
  "chain-length": (row, _, __, column) =>
    hasCot(row) / (column === "accuracy_at_1" ? 1 : row.chain_length),
  parents: (row) => 1 / row.n_parents,
  "fixed-parts": (row) => Number(row.arm === "fixed processors"),
  pool: (row, time) => time / Math.log2(1 + row.num_unique_H),
  recipe: (row) => (row.alpha === Infinity ? 0.3 : isMiddle(row) || Number(row.dropped === 0)),
  generalization: isMiddle,
  pretraining: (row, time) => Number(row.arm === "pretrained") * time,
  "recipe-words": isMiddle,
};

/** Rows with the card's own conditions, for five seeds. */
function madeUp(card, heightOf, stepsWritten) {
  const jobs = expandCard(card);
  const recorded = jobs
    .flatMap((job) => tidyRows(job, readResult(recordedResultPath(job))))
    .filter(({ seed }) => seed === jobs[0].args.seed);
  const most = (column) => Math.max(...recorded.map((row) => row[column] ?? 0));
  const [curves, others] = [true, false].map((isCurve) =>
    recorded.filter((row) => (row.evaluation === "training") === isCurve),
  );
  const last = most("step");
  const conditions = [
    ...others,
    ...curves
      .filter(({ step }) => step === last)
      .flatMap((row) => range(26).map((i) => ({ ...row, step: (last * i) / 25 }))),
  ];
  const random = new Random("trial", 1);
  return range(5).flatMap((seed) =>
    conditions.map((row) => {
      const values = MEASURES.map((column) => [
        column,
        0.1 + 0.8 * heightOf(row, row.step / last, most, column) + 0.004 * random.normals(1)[0],
      ]);
      return {
        ...row,
        ...BASELINES,
        ...Object.fromEntries(values),
        steps_written: stepsWritten(row),
        seed,
      };
    }),
  );
}

describe("on made-up curves, the test of", () => {
  for (const claim of CLAIMS) {
    it(`${claim.id} passes the published shape, and no flat, linear or reversed one`, () => {
      const published = AS_PUBLISHED[claim.card.name];
      const enough = (row) => row.chain_length - 1;
      const verdict = (heightOf, stepsWritten = enough) =>
        judge(claim, madeUp(claim.card, heightOf, stepsWritten)).verdict;
      assert.equal(
        verdict(published, () => 2),
        "reproduced",
      );
      const others = {
        flat: () => 0.5,
        // Precision that rises along with accuracy is itself a finding, so it stays flat.
        linear: (_, time, __, column) => (column === "attention_precision" ? 0 : time || 0),
        reversed: (...given) => 1 - published(...given),
      };
      for (const [shape, heightOf] of Object.entries(others))
        assert.notEqual(verdict(heightOf), "reproduced", shape);
    });
  }

  it("pretraining counts neither a head start nor a rise to the floor as learning", () => {
    const claim = CLAIMS.find(({ id }) => id === "pretraining-helps");
    const verdict = (pretrained, random) => {
      const heightOf = (row, time) => ({ pretrained, random })[row.arm](time);
      return judge(
        claim,
        madeUp(claim.card, heightOf, () => 0),
      ).verdict;
    };
    const [headStart, atFloor, slowly] = [() => 0.8, () => 0, (time) => time / 5];
    const upToFloor = (time) => (time > 0 ? 0 : -0.125);
    assert.equal(verdict(headStart, atFloor), "not reproduced");
    assert.equal(verdict(upToFloor, atFloor), "not reproduced");
    assert.equal(verdict(slowly, upToFloor), "reproduced");
  });

  it("a jump fails two straight lines, even with CoT's above", () => {
    for (const claim of CLAIMS.filter(({ card }) => card.name === "transition")) {
      const rows = madeUp(
        claim.card,
        (row, time) => time * (hasCot(row) ? 1 : 0.7),
        () => 0,
      );
      assert.equal(judge(claim, rows).verdict, "not reproduced");
    }
  });
});
