/** The floor and the ceiling of accuracy on a set of evaluation prompts. */
import { chunkedIndices, range } from "../base/collections";
import type { Args } from "../config/args";
import { pause } from "../engine/pause";
import { Structures, type Split } from "../generators/structure";
import { drawWordTask } from "../generators/words";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { BayesPredictor, NoCeiling } from "./ceiling";
import { answerOf, type Questions } from "./questions";
import type { Value } from "./reading";
import { majority, Means } from "./tally";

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
  const { args } = questions.dataset;
  const datasets = { train: new TokenizedDataset(args), eval: questions.dataset };
  const floor = await floorOf(
    args,
    (split, index) => datasets[split].task(index).examples.map(answerOf),
    signal,
  );
  try {
    return { floor, ceiling: await ceilingOf(questions, signal) };
  } catch (error) {
    if (error instanceof NoCeiling) return { floor, ceiling: null, no_ceiling: error.message };
    throw error;
  }
}

export async function wordBounds(args: Args, signal?: AbortSignal): Promise<Bounds> {
  const answers = (split: Split, index: number): string[] =>
    drawWordTask(new Structures(args, split), index).examples.map(({ chain_words }) =>
      chain_words.at(-1)!,
    );
  const floor = await floorOf(args, answers, signal);
  return { floor, ceiling: null, no_ceiling: "It is worked out for tokens only." };
}

/** `answers` gives those of a prompt's examples; the last is the query's. */
async function floorOf(
  args: Args,
  answers: (split: Split, index: number) => Value[],
  signal?: AbortSignal,
): Promise<number> {
  const sample = range(Math.min(TRAINING_SAMPLE, args.n_tasks));
  const commonest = majority(sample.flatMap((index) => answers("train", index)));
  const means = new Means();
  for (const indices of chunkedIndices(args.n_eval_tasks)) {
    for (const index of indices) {
      const shown = answers("eval", index);
      const truth = shown.pop();
      means.add("overall", commonest === truth);
      means.add("in context", (majority(shown) ?? commonest) === truth);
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
