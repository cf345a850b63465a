/** The floor and the ceiling of accuracy on a set of evaluation prompts. */
import { chunkedIndices, range } from "../base/collections";
import type { Row } from "../base/rows";
import type { Args } from "../config/args";
import { hasMarkers } from "../config/tokens";
import { pause } from "../engine/pause";
import { answerOf } from "../generators/examples";
import { Random } from "../generators/random";
import { Structures, type Split, type Unseen } from "../generators/structure";
import { drawWordTask } from "../generators/words";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { planEvaluation, type Context, type EvaluationOptions } from "./plan";
import { BayesPredictor, NoCeiling } from "./posterior";
import { Questions } from "./questions";
import type { Value } from "./reading";
import { majority, Means } from "./tally";

/** How many training prompts the commonest answer is read from. */
const TRAINING_SAMPLE = 500;
const BETWEEN_PAUSES = 8;

/** How many directions the blind ceiling of endless processors is read from. */
const DIRECTIONS = 20_000;

export type Bounds = {
  /** The better of the commonest answer in training and the commonest in the context. */
  floor: number;
  /** The expected accuracy of the Bayes-optimal predictor with no demonstrations; null if it cannot be had. */
  blind: number | null;
  /** The same with the demonstrations; null if it cannot be had exactly. */
  ceiling: number | null;
  /** Why there is no ceiling. */
  no_ceiling?: string;
};

/** The floor and the blind ceiling are the same at every drop level, whose contexts share their `unseen`. */
const SHARED = new WeakMap<Unseen, Pick<Bounds, "floor" | "blind">>();

export async function boundsOf(context: Context, signal?: AbortSignal): Promise<Bounds> {
  if (context.args.task === "words") return wordBounds(context, signal);
  const questions = new Questions(context);
  const datasets = { train: new TokenizedDataset(context.args), eval: questions.dataset };
  const answers = (split: Split, index: number): number[] =>
    datasets[split].task(index).examples.map(answerOf);
  const { unseen = {} } = context;
  const shared = SHARED.get(unseen) ?? {
    floor: await floorOf(context.args, answers, signal),
    blind:
      (await bayesAccuracy(questions, false, signal)).ceiling ?? endlessBlind(questions.dataset),
  };
  SHARED.set(unseen, shared);
  return { ...shared, ...(await bayesAccuracy(questions, true, signal)) };
}

async function wordBounds({ args, unseen }: Context, signal?: AbortSignal): Promise<Bounds> {
  const splits = {
    train: new Structures(args, "train"),
    eval: new Structures(args, "eval", unseen),
  };
  const answers = (split: Split, index: number): string[] =>
    drawWordTask(splits[split], index).examples.map(({ chain_words }) => chain_words.at(-1)!);
  const floor = await floorOf(args, answers, signal);
  return { floor, blind: null, ceiling: null, no_ceiling: "It is worked out for tokens only." };
}

/** `answers` gives those of a prompt's examples; the last is the query's. */
async function floorOf(
  args: Args,
  answers: (split: Split, index: number) => Value[],
  signal?: AbortSignal,
): Promise<number> {
  const seen: Value[] = [];
  for (const indices of chunkedIndices(Math.min(TRAINING_SAMPLE, args.n_tasks), BETWEEN_PAUSES)) {
    for (const index of indices) seen.push(...answers("train", index));
    await pause(signal);
  }
  const commonest = majority(seen);
  const means = new Means();
  for (const indices of chunkedIndices(args.n_eval_tasks, BETWEEN_PAUSES)) {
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

async function bayesAccuracy(
  questions: Questions,
  seesContext: boolean,
  signal?: AbortSignal,
): Promise<Pick<Bounds, "ceiling" | "no_ceiling">> {
  const { dataset } = questions;
  let total = 0;
  try {
    const predictor = new BayesPredictor(dataset);
    for (const index of range(dataset.length)) {
      const { demonstrations, query } = questions.get(index);
      // A plain reply has no end, so the evaluator stops it at the true length, and the predictor may know that too.
      const isLengthGiven = query.shows_chain && !hasMarkers(dataset.args);
      const posterior = predictor.posterior({
        demonstrations: seesContext ? demonstrations : [],
        inputs: query.input_tokens,
        allowsLength: (length) => !isLengthGiven || length === query.chain_tokens.length,
      });
      total += Math.max(...posterior.values());
      await pause(signal);
    }
    return { ceiling: total / dataset.length };
  } catch (error) {
    if (error instanceof NoCeiling) return { ceiling: null, no_ceiling: error.message };
    throw error;
  }
}

/**
 * A new Gaussian matrix sends any vector in a uniformly random direction. If σ ignores scale, the inputs
 * then say nothing of the answer, and the best blind guess is the token that most directions lead to.
 */
function endlessBlind({ args, world, structures }: TokenizedDataset): number | null {
  const isEndless = args.num_unique_H === null || structures.unseen.processors;
  // A hidden ReLU layer can give a vector of zeros.
  const keepsDirection =
    args.activation !== "silu" && (args.activation !== "relu" || args.H_num_layers === 1);
  if (!isEndless || !keepsDirection || args.plugin("processor") || args.plugin("prompt_strategy"))
    return null;
  const random = new Random("trial", args.world_seed);
  const tokens = range(DIRECTIONS).map(() => world.rule.tokenAt(random.normals(args.n_dims)));
  const commonest = majority(tokens);
  return tokens.filter((token) => token === commonest).length / DIRECTIONS;
}

/** The bounds of each context that the options ask for. No model is needed. */
export async function boundRows(
  args: Args,
  options: EvaluationOptions,
  signal?: AbortSignal,
): Promise<Row[]> {
  const rows: Row[] = [];
  for (const context of planEvaluation(args, options).contexts)
    rows.push({ ...context.labels, ...(await boundsOf(context, signal)) });
  return rows;
}
