/** Paper 1's claims, and the test of each. */
import { mean, sampleCorrelation } from "simple-statistics";
import type { Row } from "../../base/rows";
import { groupRows, matching, type Filter } from "../../tables/rows";
import {
  chainLength,
  depthAndExamples,
  fixedParts,
  parents,
  pool,
  transition,
} from "../cards/chain-of-thought";
import { coverageByActivation } from "../cards/coverage";
import { jumpHeight, LONGEST_JUMP, timeAbove } from "./curves";
import { final, highest, lowest, meanOf, valuesOf } from "./measures";
import type { Claim } from "./verdicts";

const COT = { prompt_strategy: "cot" };
const STANDARD = { prompt_strategy: "standard" };

function cotGain(rows: Row[], filter: Filter): number {
  return final(rows, { ...filter, ...COT }) - final(rows, { ...filter, ...STANDARD });
}

/** The smallest fall in CoT accuracy from one value of a column to the next. */
function smallestFall(rows: Row[], column: string, accuracyOf = final): number {
  const values = [...new Set(valuesOf(rows, column))].sort((a, b) => a - b);
  const accuracies = values.map((value) => accuracyOf(rows, { ...COT, [column]: value }));
  return Math.min(...accuracies.slice(1).map((accuracy, i) => accuracies[i] - accuracy));
}

function atDepths(
  rows: Row[],
  measure: (depth: Filter) => number,
): { shallow: number; deep: number } {
  const [shallow, deep] = [lowest, highest].map((end) =>
    measure({ num_hidden_layers: end(rows, "num_hidden_layers") }),
  );
  return { shallow, deep };
}

/** CoT's gain at the depths' two ends, with K below its largest. */
function gainsWithFewExamples(rows: Row[]): ReturnType<typeof atDepths> {
  const n_examples = valuesOf(rows, "n_examples").filter(
    (count) => count < highest(rows, "n_examples"),
  );
  return atDepths(rows, (depth) => cotGain(rows, { n_examples, ...depth }));
}

function leadOfDepth(rows: Row[], n_examples: number): number {
  const { shallow, deep } = atDepths(rows, (depth) =>
    final(rows, { ...COT, n_examples, ...depth }),
  );
  return deep - shallow;
}

function aboveFloor(rows: Row[], filter: Filter): number {
  return final(rows, filter) - final(rows, filter, "floor");
}

function correlation(curve: Row[], column: string): number {
  return sampleCorrelation(valuesOf(curve, "accuracy"), valuesOf(curve, column));
}

/** When one arm's curve passes halfway from its `baseline` to where the CoT arm ends. */
function transitionOf(pair: Row[], arm: Filter, column = "accuracy", baseline = "floor"): number {
  const level = (final(pair, COT, baseline) + final(pair, COT, column)) / 2;
  return timeAbove(matching(pair, arm), column, level);
}

/** The mean of a measure over a seed's pairs of runs, each with and without CoT. */
function overPairs(measure: (pair: Row[]) => number): (rows: Row[]) => number {
  return (rows) => mean(groupRows(rows, ["vocab_size", "n_examples"]).map(measure));
}

function alignsInTime(arm: Filter): (rows: Row[]) => number {
  return overPairs((pair) => {
    const aligned = transitionOf(pair, arm, "subspace_similarity", "similarity_chance");
    return LONGEST_JUMP - Math.abs(aligned - transitionOf(pair, arm));
  });
}

const longestChain = (rows: Row[]): Filter => ({ chain_length: highest(rows, "chain_length") });
const coverageOf = (rows: Row[], ...activations: string[]): number[] =>
  activations.map((activation) => meanOf(rows, { activation }, "coverage"));

export const COT_CLAIMS: Claim[] = [
  {
    id: "activation-sets-coverage",
    finding: "ReLU and SiLU cover less of the vocabulary than leaky ReLU and the identity.",
    card: coverageByActivation,
    figure: ["02-token-coverage", "Which activation covers most?"],
    effects: {
      "Mean coverage over l: the lower of leaky ReLU and identity minus the higher of ReLU and SiLU":
        (rows) =>
          Math.min(...coverageOf(rows, "leaky_relu", "identity")) -
          Math.max(...coverageOf(rows, "relu", "silu")),
    },
  },
  {
    id: "cot-speeds-transition",
    finding: "Accuracy jumps abruptly, and sooner with CoT.",
    card: transition,
    figure: ["03-cot-against-standard", "Does CoT make the jump come sooner?"],
    effects: {
      "With CoT: the jump in accuracy, beyond a straight line": overPairs((pair) =>
        jumpHeight(matching(pair, COT), "accuracy", final(pair, COT, "floor")),
      ),
      "With CoT: final accuracy minus the floor": (rows) => aboveFloor(rows, COT),
      "The time of the transition, as a share of training: standard minus CoT": overPairs(
        (pair) => transitionOf(pair, STANDARD) - transitionOf(pair, COT),
      ),
    },
  },
  {
    id: "embeddings-align",
    finding: "Subspace similarity jumps when accuracy does.",
    card: transition,
    figure: ["03-cot-against-standard", "Do the embeddings align when accuracy jumps?"],
    effects: {
      "With CoT: the jump in similarity, beyond a straight line": overPairs((pair) =>
        jumpHeight(
          matching(pair, COT),
          "subspace_similarity",
          final(pair, COT, "similarity_chance"),
        ),
      ),
      "With CoT: a quarter of training, minus the time between the two transitions":
        alignsInTime(COT),
      "The same without CoT": alignsInTime(STANDARD),
    },
  },
  {
    id: "depth-needed",
    finding: "With few examples only the deeper models profit from CoT.",
    card: depthAndExamples,
    figure: ["03-cot-against-standard", "Does CoT need depth?"],
    effects: {
      "With K below its largest: CoT's gain in the deepest model": (rows) =>
        gainsWithFewExamples(rows).deep,
      "Half of that gain, minus the gain in the shallowest": (rows) => {
        const { shallow, deep } = gainsWithFewExamples(rows);
        return deep / 2 - shallow;
      },
    },
  },
  {
    id: "examples-offset-depth",
    finding: "More examples let the shallow model catch up.",
    card: depthAndExamples,
    figure: ["03-cot-against-standard", "Do more examples make up for depth?"],
    effects: {
      "With CoT at the smallest K: the lead of the deepest model over the shallowest": (rows) =>
        leadOfDepth(rows, lowest(rows, "n_examples")),
      "Half of that lead, minus the lead at the largest K": (rows) =>
        leadOfDepth(rows, lowest(rows, "n_examples")) / 2 -
        leadOfDepth(rows, highest(rows, "n_examples")),
    },
  },
  {
    id: "long-chains-harder",
    finding: "Accuracy falls with C; without CoT little is learned.",
    card: chainLength,
    figure: ["04-causal-structure", "Are longer chains harder?"],
    effects: {
      "With CoT: the smallest fall from one C to the next": (rows) =>
        smallestFall(rows, "chain_length"),
      "Accuracy above the floor: half of CoT's, minus that without CoT": (rows) =>
        aboveFloor(rows, COT) / 2 - aboveFloor(rows, STANDARD),
    },
  },
  {
    id: "errors-propagate",
    finding: "Accuracy falls along the chain.",
    card: chainLength,
    figure: ["04-causal-structure", "Do errors grow along the chain?"],
    effects: {
      "On the longest chain: accuracy of the first step minus that of the answer": (rows) => {
        const run = { ...COT, ...longestChain(rows) };
        return final(rows, run, "accuracy_at_1") - final(rows, run);
      },
    },
  },
  {
    id: "more-parents-harder",
    finding: "Accuracy falls with M.",
    card: parents,
    figure: ["04-causal-structure", "Are more parents harder?"],
    effects: {
      "With CoT: the smallest fall from one M to the next": (rows) =>
        smallestFall(rows, "n_parents"),
    },
  },
  {
    id: "fixed-h-easier",
    finding: "Fixing the processors helps more than fixing the DAG.",
    card: fixedParts,
    figure: ["05-what-the-model-learns", "Which is harder to infer?"],
    effects: {
      "Final accuracy: fixed processors minus a fixed DAG": (rows) =>
        final(rows, { arm: "fixed processors" }) - final(rows, { arm: "fixed DAG" }),
    },
  },
  {
    id: "small-pool-easier",
    finding: "Fewer processors make the DAG easier to learn.",
    card: pool,
    figure: ["05-what-the-model-learns", "Does a smaller pool help?"],
    effects: {
      // Two pools that are both learned in the end differ only in how soon.
      "Accuracy averaged over training: the smallest fall from one pool to the next": (rows) =>
        smallestFall(rows, "num_unique_H", meanOf),
    },
  },
  {
    id: "attention-finds-parents",
    finding:
      "Last-layer attention lands on the true parents, and its precision rises with accuracy.",
    card: pool,
    figure: ["05-what-the-model-learns", "Does attention find the parents?"],
    effects: {
      "With a pool of 1: final precision minus chance": (rows) =>
        final(rows, { num_unique_H: 1 }, "attention_precision") -
        final(rows, { num_unique_H: 1 }, "precision_chance"),
      "Correlation of precision and accuracy over all pools and steps": (rows) =>
        correlation(rows, "attention_precision"),
    },
  },
];
