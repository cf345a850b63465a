/** Both papers' claims about pretrained language models, and the test of each. */
import type { Row } from "../../base/rows";
import { matching } from "../../tables/rows";
import { pretraining, recipeWords } from "../cards/pretrained";
import { highest, lowest, meanOf } from "./measures";
import type { Claim } from "./verdicts";

const withoutChains = (rows: Row[], alpha: number): number =>
  meanOf(rows, { alpha, dropped: highest(rows, "dropped") });

/**
 * Without step 0, a model that starts higher cannot be told from one that learns sooner. A rise to
 * the floor is no gain: it only takes learning which tokens are in use.
 */
function meanGain(curves: Row[]): number {
  if (lowest(curves, "step") > 0) return NaN;
  const raised = curves.map((row) => ({
    step: row.step,
    accuracy: Math.max(Number(row.accuracy), Number(row.floor)),
  }));
  const later = raised.filter(({ step }) => step !== 0);
  return meanOf(later, {}) - meanOf(raised, { step: 0 });
}

export const PRETRAINED_CLAIMS: Claim[] = [
  {
    id: "pretraining-helps",
    finding: "On tokens, a pretrained model learns sooner than its random twin.",
    card: pretraining,
    figure: ["10-pretrained-models", "Does pretraining help on tokens?"],
    effects: {
      "Accuracy gained above the floor since step 0, averaged over training: pretrained minus random":
        (rows) =>
          meanGain(matching(rows, { arm: "pretrained" })) -
          meanGain(matching(rows, { arm: "random" })),
    },
  },
  {
    id: "recipe-transfers-to-llms",
    finding: "The recipe also helps a language model that is fine-tuned on words.",
    card: recipeWords,
    figure: ["10-pretrained-models", "Does the recipe help after tuning?"],
    effects: {
      "No chains in context, mean of the three modes: α 2 minus α 0": (rows) =>
        withoutChains(rows, 2) - withoutChains(rows, 0),
    },
  },
];
