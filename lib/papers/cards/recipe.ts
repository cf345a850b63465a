/** Paper 2: the CoT-Recipe. */
import type { Settings } from "../../config/schema";
import { MODES, type EvaluationOptions } from "../../evaluation/plan";
import type { Card, CardBody } from "../../sweeps/card";
import {
  ALPHA,
  ALPHAS,
  FIVE_SEEDS,
  laptop,
  PAPER,
  PAPER_DEPTHS,
  recorded,
  smoke,
  THREE_SEEDS,
} from "./scales";

/**
 * With a second input the small model needs several times as long to find the DAG. With one input
 * and a single processor, the answer is too easy to read off without the chain.
 */
const TASK: Settings = {
  vocab_size: 25,
  n_inputs: 1,
  n_parents: 1,
  chain_length: 3,
  n_examples: 8,
  num_unique_H: 2,
};
const LAPTOP = laptop(2000, { ...TASK, lr: 4e-3, batch_size: 8, max_pred_tokens: 16 });

/** Three inputs and one processor. Training mixes two chain lengths, as the paper's does. */
const UPCOMING = recorded(8000, 320, {
  vocab_size: 25,
  n_inputs: 3,
  n_parents: 1,
  chain_length: [2, 3],
  n_examples: 8,
  num_unique_H: 1,
  intermediate_size: 64,
  num_attention_heads: 8,
  head_dim: 16,
  rope_theta: 20,
  lr: 1.5e-3,
  micro_batch_tokens: null,
  max_pred_tokens: 16,
});

const PAPER_SIZES = { n_inputs: 4, n_parents: 4, chain_length: 4 };
const PAPER_TASK: Settings = {
  ...PAPER,
  n_inputs: [3, 4],
  n_parents: [3, 4],
  chain_length: [3, 4],
  num_unique_H: 1,
  n_tasks: 6_400_000,
  batch_size: 16,
};

type Evaluations = Record<string, EvaluationOptions>;

/** The same evaluations at each scale. `at` holds the sizes that the scale is evaluated at. */
function scales(
  grids: Record<"smoke" | "laptop" | "paper", CardBody["grid"]>,
  seeds: number[],
  evaluations: (at: typeof PAPER_SIZES, dropped: number[], examples: number[]) => Evaluations,
): Record<string, CardBody> {
  const small = evaluations(
    { n_inputs: 1, n_parents: 1, chain_length: 3 },
    [0, 2, 4, 6, 7],
    [2, 4, 6, 8, 10, 12],
  );
  const paper = evaluations(PAPER_SIZES, [0, 10, 20, 30, 39], [10, 20, 30, 40, 50, 60]);
  return {
    smoke: { settings: smoke(TASK), grid: grids.smoke, seeds: [1], evaluations: small },
    laptop: { settings: LAPTOP, grid: grids.laptop, seeds, evaluations: small },
    upcoming: {
      settings: UPCOMING,
      grid: grids.laptop,
      seeds,
      evaluations: evaluations(
        { n_inputs: 3, n_parents: 1, chain_length: 3 },
        [0, 2, 4, 6, 7],
        [2, 4, 6, 8, 10, 12],
      ),
    },
    paper: { settings: PAPER_TASK, grid: grids.paper, seeds: [42], evaluations: paper },
  };
}

const dropping = (at: typeof PAPER_SIZES, dropped: number[]): Evaluations => ({
  dropping: { ...at, modes: [...MODES], dropped },
});

function byAlphaAndDepth(depths: number[]): Parameters<typeof scales>[0] {
  return {
    smoke: { [ALPHA]: [0, 2], num_hidden_layers: [1] },
    laptop: { [ALPHA]: ALPHAS, num_hidden_layers: depths },
    paper: { [ALPHA]: ALPHAS, num_hidden_layers: PAPER_DEPTHS },
  };
}

export const recipe: Card = {
  name: "recipe",
  description: "Accuracy as chains leave the context, for five alphas",
  ships_model_of: { alpha: 2, seed: 1 },
  scales: scales(byAlphaAndDepth([3]), FIVE_SEEDS, dropping),
};

export const recipeDepths: Card = {
  name: "recipe-depths",
  description: "The same at more than one depth",
  scales: scales(byAlphaAndDepth([2, 3]), THREE_SEEDS, dropping),
};

export const generalization: Card = {
  name: "generalization",
  description: "The recipe's models on longer inputs and chains, other K, and with a majority vote",
  scales: scales(byAlphaAndDepth([3]), FIVE_SEEDS, (at, dropped, examples) => {
    const all = dropped[dropped.length - 1];
    const modes: EvaluationOptions["modes"] = ["think", "answer"];
    return {
      ...dropping(at, dropped),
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

export const mixedLengths: Card = {
  name: "mixed-lengths",
  description: "Training on one chain length against a mix of two",
  scales: scales(
    { smoke: oneOrMixed(3), laptop: oneOrMixed(3), paper: oneOrMixed(4) },
    THREE_SEEDS,
    (at) => ({
      chains: {
        ...at,
        modes: ["think", "answer"],
        chain_length: [-1, 0, 1, 2].map((more) => at.chain_length + more),
      },
    }),
  ),
};
