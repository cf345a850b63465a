/** TokenCoverage, which needs no training. The laptop scale has the papers' vocabularies and fewer prompts. */
import { ACTIVATIONS } from "../../config/schema";
import type { Card, CardBody } from "../../sweeps/card";
import { THREE_SEEDS } from "./scales";

const SCALES: Record<string, CardBody> = {
  smoke: { settings: { n_tasks: 2 }, seeds: [1] },
  laptop: { settings: { n_tasks: 1000 }, seeds: THREE_SEEDS },
  paper: { seeds: [42] },
};

export const coverageByVocabulary: Card = {
  name: "coverage-vocabulary",
  description: "TokenCoverage against V and d",
  kind: "coverage",
  grid: { vocab_size: [64, 128, 256, 512, 1024], n_dims: [10, 20, 30, 40] },
  scales: SCALES,
};

export const coverageByActivation: Card = {
  name: "coverage-activation",
  description: "TokenCoverage against the processors' depth, for each activation",
  kind: "coverage",
  grid: { activation: [...ACTIVATIONS], H_num_layers: [1, 2, 3, 4, 5] },
  scales: SCALES,
};
