/** Both papers' claims about pretrained language models, and the test of each. */
import type { Row } from "../../base/rows";
import { pretraining, recipeWords } from "../cards/pretrained";
import { highest, meanOf } from "./measures";
import type { Claim } from "./verdicts";

const withoutChains = (rows: Row[], alpha: number): number =>
  meanOf(rows, { alpha, dropped: highest(rows, "dropped") });

export const PRETRAINED_CLAIMS: Claim[] = [
  {
    id: "pretraining-helps",
    finding: "On tokens, a pretrained model learns sooner than its random twin.",
    card: pretraining,
    figure: ["10-pretrained-models", "Does pretraining help on tokens?"],
    effects: {
      "Mean accuracy during training, with and without CoT: pretrained minus random": (rows) =>
        meanOf(rows, { arm: "pretrained" }) - meanOf(rows, { arm: "random" }),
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
