/** The floor and the ceiling of accuracy on a set of evaluation prompts. */
import { pause } from "../engine/pause";
import { range } from "../generators/random";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { BayesPredictor, NoCeiling } from "./ceiling";
import { answerOf, type Questions } from "./questions";
import { majority } from "./replies";
import { Means } from "./tally";

/** How many training prompts the commonest answer is read from. */
const TRAINING_SAMPLE = 500;

export type Bounds = {
  /** The better of the commonest answer in training and the commonest in the context. */
  floor: number;
  /** The expected accuracy of the Bayes-optimal predictor; null if it cannot be had exactly. */
  ceiling: number | null;
  /** Why there is no ceiling. */
  no_ceiling?: string;
};

export async function boundsOf(questions: Questions, signal?: AbortSignal): Promise<Bounds> {
  const floor = await floorOf(questions, signal);
  try {
    return { floor, ceiling: await ceilingOf(questions, signal) };
  } catch (error) {
    if (error instanceof NoCeiling) return { floor, ceiling: null, no_ceiling: error.message };
    throw error;
  }
}

async function floorOf(questions: Questions, signal?: AbortSignal): Promise<number> {
  const training = new TokenizedDataset(questions.dataset.args);
  const sample = range(Math.min(TRAINING_SAMPLE, training.length)).flatMap(
    (index) => training.task(index).examples,
  );
  const commonest = majority(sample.map(answerOf));
  const means = new Means();
  for (const chunk of questions.chunks()) {
    for (const { demonstrations, query } of chunk) {
      means.add("overall", commonest === answerOf(query));
      means.add(
        "in context",
        (majority(demonstrations.map(answerOf)) ?? commonest) === answerOf(query),
      );
    }
    await pause(signal);
  }
  return Math.max(...Object.values(means.values()));
}

async function ceilingOf(questions: Questions, signal?: AbortSignal): Promise<number> {
  const predictor = new BayesPredictor(questions.dataset);
  let sum = 0;
  for (const index of range(questions.dataset.length)) {
    sum += Math.max(...predictor.posterior(questions.get(index)).values());
    await pause(signal);
  }
  return sum / questions.dataset.length;
}
