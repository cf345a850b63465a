/** Paper 2's claims, and the test of each. */
import type { Row } from "../../base/rows";
import { MODES } from "../../evaluation/plan";
import { matching, type Filter } from "../../tables/rows";
import { RECIPE_CARDS } from "../cards/recipe";
import { highest, meanOf } from "./measures";
import type { Claim } from "./verdicts";

const { recipe, generalization } = RECIPE_CARDS;
const MIDDLE_ALPHAS = [0.5, 1, 2];

function thinkingWithoutChains(rows: Row[], filter: Filter, column?: string): number {
  return meanOf(rows, { mode: "think", dropped: highest(rows, "dropped"), ...filter }, column);
}

/** α 2 has to beat `times` α 0's accuracy, and to have learned something from its context. */
function recovery(select: (rows: Row[]) => Row[], times: 1 | 2): Claim["effects"] {
  const at = (rows: Row[], alpha: number, column?: string): number =>
    thinkingWithoutChains(select(rows), { alpha }, column);
  return {
    [`Forced to think with no chains in context: α 2 minus ${times > 1 ? "twice " : ""}α 0`]: (
      rows,
    ) => at(rows, 2) - times * at(rows, 0),
    "The same: α 2 minus the blind ceiling": (rows) => at(rows, 2) - at(rows, 2, "blind"),
  };
}

const withEveryChain = (rows: Row[], column?: string): number =>
  meanOf(rows, { alpha: 0, mode: "think", dropped: 0 }, column);

function atLargest(rows: Row[], evaluation: string, size: string): Row[] {
  const own = matching(rows, { evaluation });
  return matching(own, { [size]: highest(own, size) });
}

function inBestMode(rows: Row[], alpha: number): number {
  return Math.max(...MODES.map((mode) => meanOf(rows, { alpha, mode })));
}

const onLongestChain = (rows: Row[], mode: string, column?: string): number =>
  meanOf(atLargest(rows, "chains", "chain_length"), { alpha: MIDDLE_ALPHAS, mode }, column);

export const RECIPE_CLAIMS: Claim[] = [
  {
    id: "all-cot-collapses",
    finding:
      "Trained on chains alone (α 0) and forced to think, a model collapses as chains leave the context.",
    card: recipe,
    figure: ["06-recipe", "What happens when chains leave the context?"],
    effects: {
      "α 0, forced to think with every chain in context, minus the blind ceiling": (rows) =>
        withEveryChain(rows) - withEveryChain(rows, "blind"),
      "Half of that accuracy, minus what is left with no chains": (rows) =>
        withEveryChain(rows) / 2 - thinkingWithoutChains(rows, { alpha: 0 }),
    },
  },
  {
    id: "recipe-recovers",
    finding: "With no chains in context, α 2 is far more accurate than α 0.",
    card: recipe,
    figure: ["06-recipe", "What happens when chains leave the context?"],
    effects: recovery((rows) => rows, 2),
  },
  {
    id: "middle-alphas-best",
    finding: "Alphas 0.5, 1 and 2 beat both extremes.",
    card: recipe,
    figure: ["06-recipe", "Which alpha is best?"],
    effects: {
      "Mean over drop levels, each α in its best mode: the worst middle α minus the better extreme":
        (rows) =>
          Math.min(...MIDDLE_ALPHAS.map((alpha) => inBestMode(rows, alpha))) -
          Math.max(inBestMode(rows, 0), inBestMode(rows, Infinity)),
    },
  },
  {
    id: "longer-inputs-transfer",
    finding: "The recipe also helps with more inputs than were trained on.",
    card: generalization,
    figure: ["07-generalization", "More inputs than in training?"],
    effects: recovery((rows) => atLargest(rows, "inputs", "n_inputs"), 1),
  },
  {
    id: "longer-chains-fail",
    finding:
      "On longer chains models write too few steps, and forcing an answer matches forcing thought.",
    card: generalization,
    figure: ["07-generalization", "Longer chains than in training?"],
    effects: {
      "Middle alphas on the longest chain: steps needed minus steps written": (rows) =>
        onLongestChain(rows, "think", "chain_length") -
        1 -
        onLongestChain(rows, "think", "steps_written"),
      "The same: 0.1 minus the gap between forced thought and a forced answer": (rows) =>
        0.1 - Math.abs(onLongestChain(rows, "think") - onLongestChain(rows, "answer")),
    },
  },
];
