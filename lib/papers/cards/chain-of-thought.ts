/** Paper 1: prompts with and without chains. */
import { ACTIVATIONS, type Settings } from "../../config/schema";
import type { Card, CardBody } from "../../sweeps/card";
import {
  FIVE_SEEDS,
  laptop,
  PAPER,
  PAPER_DEPTHS,
  paperEvery,
  recorded,
  smoke,
  THREE_SEEDS,
  WITH_AND_WITHOUT_COT,
} from "./scales";

/** The paper's task at its smallest vocabulary. What is not listed is a default of Args. */
function onPapersTask(steps: number, interval: number, settings: Settings = {}): Settings {
  return recorded(steps, interval, {
    vocab_size: 64,
    n_examples: 30,
    prompt_strategy: "cot",
    intermediate_size: 128,
    rope_theta: 10_000,
    lr: 2e-3,
    log_analyses: ["subspace_similarity"],
    ...settings,
  });
}

/** With one parent and a small pool, a small model learns to read the DAG off its context. */
const ONE_PARENT = onPapersTask(5000, 200, {
  n_parents: 1,
  n_examples: 10,
  num_unique_H: 4,
  rope_theta: 100,
  lr: 3e-3,
  log_analyses: ["attention_precision"],
});

/** Endless processors and M = N, as in the paper, at sizes where longer chains can still be learned. */
const TWO_INPUTS = onPapersTask(5000, 200, {
  n_dims: 4,
  n_inputs: 2,
  n_parents: 2,
  n_examples: 24,
  log_analyses: ["attention_precision"],
});

/** Two parents make the processors' geometry matter. A small model needs a pool to find it in time. */
const MIXING = laptop(2000, {
  vocab_size: 32,
  n_dims: 4,
  n_inputs: 2,
  n_parents: 2,
  chain_length: 2,
  n_examples: 16,
  num_unique_H: 16,
  prompt_strategy: "cot",
  rope_theta: 10_000,
  lr: 8e-3,
  log_analyses: ["subspace_similarity"],
});

/** One parent makes the DAG the thing to learn. */
const SPARSE = laptop(2500, {
  vocab_size: 16,
  n_dims: 4,
  n_inputs: 3,
  n_parents: 1,
  chain_length: 3,
  n_examples: 8,
  num_unique_H: 2,
  prompt_strategy: "cot",
  log_analyses: ["attention_precision"],
});

const BOTH = { prompt_strategy: WITH_AND_WITHOUT_COT };
const COT = { prompt_strategy: ["cot"] };

/** Every card has a column for depth. The smoke scale is the laptop's at the two ends of each range. */
function scales(
  small: CardBody & { settings: Settings },
  paper: CardBody,
  upcoming?: CardBody,
): Record<string, CardBody> {
  const grid = { num_hidden_layers: [3], ...small.grid };
  const ends = Object.entries(grid).map(([name, values]) => [
    name,
    [...new Set([values[0], values[values.length - 1]])],
  ]);
  return {
    smoke: {
      ...small,
      settings: smoke(small.settings),
      grid: { ...Object.fromEntries(ends), num_hidden_layers: [1] },
      seeds: [1],
    },
    laptop: { seeds: THREE_SEEDS, ...small, grid },
    ...(upcoming && {
      upcoming: { ...upcoming, grid: { num_hidden_layers: [3], ...upcoming.grid } },
    }),
    paper: {
      seeds: [42],
      ...paper,
      settings: { ...PAPER, log_analyses: small.settings.log_analyses, ...paper.settings },
      grid: { num_hidden_layers: PAPER_DEPTHS, ...BOTH, ...paper.grid },
    },
  };
}

export const transition: Card = {
  name: "transition",
  description:
    "The jump in accuracy and in embedding alignment, by vocabulary, with and without CoT",
  scales: scales(
    {
      // Four times the steps that CoT needs at V 128.
      settings: onPapersTask(24_000, 500),
      grid: { vocab_size: [64, 128], n_examples: [30], ...BOTH },
      seeds: FIVE_SEEDS,
    },
    { grid: { vocab_size: [64, 128, 256, 512, 1024], n_examples: [30, 40] } },
  ),
};

export const depthAndExamples: Card = {
  name: "depth-examples",
  description: "Depth against the number of examples",
  scales: scales(
    {
      settings: SPARSE,
      grid: { num_hidden_layers: [1, 2, 3], vocab_size: [16], n_examples: [4, 8, 16], ...BOTH },
    },
    { grid: { vocab_size: [512, 1024], n_examples: [10, 20, 30, 40] } },
  ),
};

export const embeddingWidth: Card = {
  name: "embedding-width",
  description: "The width d of the hidden embeddings",
  scales: scales(
    { settings: MIXING, grid: { n_dims: [2, 4, 8], ...BOTH } },
    { settings: { vocab_size: 64 }, grid: { n_dims: [20, 30, 40, 50] } },
    {
      settings: onPapersTask(10_000, 400),
      grid: { n_dims: [5, 10, 20], ...BOTH },
      seeds: THREE_SEEDS,
    },
  ),
};

export const activations: Card = {
  name: "activations",
  description: "The processors' activation",
  scales: scales(
    { settings: MIXING, grid: { activation: [...ACTIVATIONS], ...COT } },
    { settings: { vocab_size: 64 }, grid: { activation: [...ACTIVATIONS] } },
    {
      settings: onPapersTask(10_000, 400),
      grid: { activation: [...ACTIVATIONS], ...COT },
      seeds: THREE_SEEDS,
    },
  ),
};

export const chainLength: Card = {
  name: "chain-length",
  description: "Longer chains, and errors along them",
  scales: scales(
    { settings: TWO_INPUTS, grid: { chain_length: [2, 3, 4], ...BOTH }, seeds: FIVE_SEEDS },
    { settings: { ...paperEvery(1000), batch_size: 32 }, grid: { chain_length: [3, 4, 5] } },
  ),
};

export const parents: Card = {
  name: "parents",
  description: "The number of parents of a chain token",
  scales: scales(
    { settings: SPARSE, grid: { n_parents: [1, 2, 3], ...BOTH } },
    { settings: { chain_length: 4, num_unique_H: 100 }, grid: { n_parents: [1, 2, 3] } },
  ),
};

const FIXED_PARTS: Record<string, Settings> = {
  "fixed processors": { num_unique_H: 1 },
  "fixed DAG": { num_unique_H: null, ablation_fixed_dag: true },
};

export const fixedParts: Card = {
  name: "fixed-parts",
  description: "One processor and endless DAGs, against the reverse",
  arms: FIXED_PARTS,
  scales: scales({ settings: ONE_PARENT, grid: COT, seeds: FIVE_SEEDS }, {}),
};

export const pool: Card = {
  name: "pool",
  description: "The size of the pool of processors, and attention over the DAG",
  ships_model_of: { num_unique_H: 1, seed: 1 },
  scales: scales(
    {
      settings: ONE_PARENT,
      grid: { num_unique_H: [1, 4, 16, 100], ...COT },
      // Which layer finds the parents differs from seed to seed, so five would say little.
      seeds: [...FIVE_SEEDS, 6, 7, 8],
    },
    { grid: { num_unique_H: [1, 10, 50, 100] } },
  ),
};
