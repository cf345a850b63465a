import assert from "node:assert/strict";
import { Args, recipeSchedule, TokenizedDataset } from "cot-icl-lab";
import { mean } from "simple-statistics";
import { range } from "../../dist/base/collections.js";
import { assertClose, referenceCases } from "../helpers.ts";

const withAlpha = (alpha, split) =>
  new TokenizedDataset(
    { vocab_size: 20, n_examples: 10, n_tasks: 8000, cot_example_prob_recipe_info: { alpha } },
    split,
  );

describe("the CoT-Recipe", () => {
  it("matches the reference's cases", () => {
    for (const { n_prompts, expected, ...info } of referenceCases("recipe")) {
      const schedule = recipeSchedule(
        new Args({ cot_example_prob_recipe_info: info }).cot_example_prob_recipe_info,
        n_prompts,
      );
      assertClose(
        Object.keys(expected).map(Number).map(schedule),
        Object.values(expected),
        Number.EPSILON,
      );
    }
  });

  it("is a mix, not a curriculum: the share is 1/(alpha+1) at the start and at the end", () => {
    for (const alpha of [0, 0.5, 2, Infinity]) {
      const dataset = withAlpha(alpha);
      const shares = [0, 7000].map((start) =>
        mean(range(1000).map((i) => dataset.get(start + i).num_cot_examples / 10)),
      );
      assertClose(shares, Array(2).fill(1 / (alpha + 1)), alpha % Infinity > 0 ? 0.04 : 0);
    }
  });

  it("uses each probability of the schedule once", () => {
    const { mixture } = withAlpha(1);
    assert.deepEqual(
      range(8000)
        .map((index) => mixture.probability(index))
        .sort((a, b) => a - b),
      range(8000).map((i) => i / 8000),
    );
  });

  it("leaves the evaluation prompts the same for every alpha", () => {
    assert.deepEqual(withAlpha(Infinity, "eval").get(3), withAlpha(0, "eval").get(3));
  });
});
