/** Questions that neither paper asks. The first two cards look inside the recipe's own runs. */
import type { Settings } from "../../config/schema";
import type { Card } from "../../sweeps/card";
import { byAlphaAndDepth, recipeScales } from "./recipe";
import { ALPHAS, FIVE_SEEDS, PAPER, recorded, smoke, THREE_SEEDS } from "./scales";

export const inside: Card = {
  name: "inside",
  description:
    "The logit lens, patching, the DAG's recovery and the distance from Bayes, in the recipe's models",
  scales: recipeScales(byAlphaAndDepth([3], [0, 2]), FIVE_SEEDS, ({ at, fewer }) => ({
    lens: { analysis: "logit_lens", ...at, ...fewer },
    patching: { analysis: "patching", ...at, ...fewer },
    recovery: { analysis: "dag_recovery", ...at, ...fewer },
    bayes: { analysis: "posterior_kl", ...fewer },
  })),
};

export const faithfulChains: Card = {
  name: "faithfulness",
  description: "Edited thoughts and scrambled demonstrations, for each alpha that learns to think",
  scales: recipeScales(
    byAlphaAndDepth([3], ALPHAS.filter(Number.isFinite)),
    FIVE_SEEDS,
    ({ at, dropped, fewer }) => ({
      "every chain": { analysis: "faithfulness", ...at, ...fewer },
      "no chains": {
        analysis: "faithfulness",
        ...at,
        ...fewer,
        dropped: dropped.at(-1),
        edits: ["none", "corrupt"],
      },
    }),
  ),
};

/** A task on which the small model learns to infer a new processor from its context within 2,000 steps. */
const NEW_PROCESSORS: Settings = {
  vocab_size: 64,
  n_dims: 4,
  n_inputs: 2,
  n_parents: 2,
  n_examples: 24,
  prompt_strategy: "cot",
  log_unseen: ["processors"],
};

export const unseenProcessors: Card = {
  name: "unseen-processors",
  description: "Accuracy on processors that training never showed, by the size of its pool",
  scales: {
    smoke: { settings: smoke(NEW_PROCESSORS), grid: { num_unique_H: [1, 4] }, seeds: [1] },
    laptop: {
      settings: recorded(3000, 500, {
        ...NEW_PROCESSORS,
        intermediate_size: 128,
        rope_theta: 10_000,
        lr: 2e-3,
      }),
      grid: { num_unique_H: [1, 4, 16, 64, 256] },
      seeds: THREE_SEEDS,
    },
    paper: {
      settings: { ...PAPER, prompt_strategy: "cot", log_unseen: ["processors"] },
      grid: { num_unique_H: [1, 10, 100, 1000, 10_000] },
      seeds: [42],
    },
  },
};
