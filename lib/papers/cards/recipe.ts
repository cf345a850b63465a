/** Paper 2: the CoT-Recipe. */
import type { Settings } from "../../config/schema";
import { MODES } from "../../evaluation/plan";
import type { Card, CardBody } from "../../sweeps/card";
import {
  ALPHA,
  ALPHAS,
  FIVE_SEEDS,
  laptop,
  PAPER_DEPTHS,
  paperEvery,
  recorded,
  smoke,
  THREE_SEEDS,
} from "./scales";

/** Three inputs and one processor. Training mixes two chain lengths, as the paper's does. */
const TASK: Settings = {
  vocab_size: 25,
  n_inputs: 3,
  n_parents: 1,
  chain_length: [2, 3],
  n_examples: 8,
  num_unique_H: 1,
};
const LAPTOP = recorded(8000, 320, {
  ...TASK,
  intermediate_size: 64,
  num_attention_heads: 8,
  head_dim: 16,
  rope_theta: 20,
  lr: 1.5e-3,
  // At 16, some seeds do not leave the plateau in time.
  batch_size: 32,
  micro_batch_tokens: null,
  max_pred_tokens: 16,
});

const PAPER_TASK: Settings = {
  n_inputs: [3, 4],
  n_parents: [3, 4],
  chain_length: [3, 4],
  num_unique_H: 1,
};

/** The sizes that a scale is evaluated at, and its ranges of dropped chains and of examples. */
interface Ranges {
  at: { n_inputs: number; n_parents: number; chain_length: number };
  dropped: number[];
  examples: number[];
  /** The prompts of the evaluations that are not the headline's. */
  fewer: { count?: number };
}
const SMALL: Ranges = {
  at: { n_inputs: 3, n_parents: 1, chain_length: 3 },
  dropped: [0, 2, 4, 6, 7],
  examples: [2, 4, 6, 8, 10, 12],
  fewer: { count: 500 },
};
const FULL: Ranges = {
  at: { n_inputs: 4, n_parents: 4, chain_length: 4 },
  dropped: [0, 10, 20, 30, 39],
  examples: [10, 20, 30, 40, 50, 60],
  fewer: {},
};

type Grids = Record<"smoke" | "laptop" | "paper", CardBody["grid"]>;
type Evaluations = (ranges: Ranges) => CardBody["evaluations"];

/** The same evaluations at each scale. */
export function recipeScales(
  grids: Grids,
  seeds: number[],
  evaluations: Evaluations,
): Record<string, CardBody> {
  return {
    smoke: {
      settings: smoke(TASK),
      grid: grids.smoke,
      seeds: [1],
      evaluations: evaluations({ ...SMALL, fewer: { count: 20 } }),
    },
    laptop: { settings: LAPTOP, grid: grids.laptop, seeds, evaluations: evaluations(SMALL) },
    paper: {
      settings: { ...paperEvery(4000), ...PAPER_TASK, n_tasks: 6_400_000, batch_size: 16 },
      grid: grids.paper,
      seeds: [42],
      evaluations: evaluations(FULL),
    },
  };
}

/** For a card whose runs on three inputs are not all recorded: its laptop scale is a task with one input. */
function onOneInput(grids: Grids, evaluations: Evaluations): Record<string, CardBody> {
  const task = { ...TASK, n_inputs: 1, chain_length: 3, num_unique_H: 2 };
  const scales = recipeScales(grids, THREE_SEEDS, evaluations);
  return {
    ...scales,
    upcoming: scales.laptop,
    laptop: {
      settings: laptop(2000, { ...task, lr: 4e-3, batch_size: 8, max_pred_tokens: 16 }),
      grid: grids.laptop,
      seeds: THREE_SEEDS,
      evaluations: evaluations({ ...SMALL, at: { ...SMALL.at, n_inputs: 1 }, fewer: {} }),
    },
  };
}

const dropping: Evaluations = ({ at, dropped }) => ({
  dropping: { ...at, modes: [...MODES], dropped },
});

export function byAlphaAndDepth(depths: number[], alphas = ALPHAS): Grids {
  return {
    smoke: { [ALPHA]: [0, 2], num_hidden_layers: [1] },
    laptop: { [ALPHA]: alphas, num_hidden_layers: depths },
    paper: { [ALPHA]: alphas, num_hidden_layers: PAPER_DEPTHS },
  };
}

const recipe: Card = {
  name: "recipe",
  description: "Accuracy as chains leave the context, for five alphas",
  ships_model_of: { alpha: 2, seed: 1 },
  scales: recipeScales(byAlphaAndDepth([3]), FIVE_SEEDS, dropping),
};

const recipeDepths: Card = {
  name: "recipe-depths",
  description: "The same at more than one depth",
  scales: onOneInput(byAlphaAndDepth([2, 3]), dropping),
};

const generalization: Card = {
  name: "generalization",
  description: "The recipe's models on longer inputs and chains, other K, and with a majority vote",
  scales: recipeScales(byAlphaAndDepth([3]), FIVE_SEEDS, (ranges) => {
    const { at: sizes, dropped, examples, fewer } = ranges;
    const [at, all] = [{ ...sizes, ...fewer }, dropped[dropped.length - 1]];
    const modes = ["think", "answer"];
    return {
      ...dropping(ranges),
      inputs: { ...at, modes, dropped: [0, all], n_inputs: [at.n_inputs, at.n_inputs + 1] },
      chains: { ...at, modes, chain_length: [0, 1, 2].map((more) => at.chain_length + more) },
      examples: { ...at, modes, n_examples: examples },
      votes: {
        ...at,
        modes: "think",
        dropped: all,
        temperature: [0.2, 0.6, 1],
        samples: [1, 4, 8, 16],
      },
    };
  }),
};

const oneOrMixed = (length: number): CardBody["grid"] => ({
  [ALPHA]: [2],
  chain_length: [length, [length - 1, length]],
});

const mixedLengths: Card = {
  name: "mixed-lengths",
  description: "Training on one chain length against a mix of two",
  scales: onOneInput(
    { smoke: oneOrMixed(3), laptop: oneOrMixed(3), paper: oneOrMixed(4) },
    ({ at }) => ({
      chains: {
        ...at,
        modes: ["think", "answer"],
        chain_length: [-1, 0, 1, 2].map((more) => at.chain_length + more),
      },
    }),
  ),
};

export const RECIPE_CARDS = { recipe, recipeDepths, generalization, mixedLengths };
