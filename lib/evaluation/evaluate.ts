/** Free-running evaluation: the model writes each reply itself, with no teacher forcing. */
import { range } from "../generators/random";
import { labelCount } from "../models/batches";
import { itemsOf } from "../models/items";
import { Model } from "../models/model";
import type { Source } from "../models/source";
import type { Exam, Value } from "./exam";
import { planEvaluation, type Context, type Decoding, type EvaluationOptions } from "./plan";
import { chunkedIndices } from "./questions";
import { localRespondent, type Attempt, type Respondent } from "./respondent";
import { Means, Tally } from "./tally";
import { tokenExam } from "./token-exam";
import { wordExam } from "./word-exam";

/** A language model is slow, so its progress is reported after fewer prompts. */
const PRETRAINED_CHUNK = 64;

export type ResultRow = Record<string, string | number | null>;

/** What a model made of one prompt under one condition. */
export interface Prediction {
  condition: ResultRow;
  index: number;
  true_chain: Value[];
  /** The task's ids, or for words the text. */
  replies: (number[] | string)[];
  /** Null if no reply was well formed. */
  answer: Value | null;
  correct: boolean;
}

export interface EvaluationHooks {
  signal?: AbortSignal;
  onPrediction?(prediction: Prediction): void;
  onProgress?(fraction: number): void;
}

export function examOf(context: Context, source?: Source): Exam {
  return (context.args.task === "words" ? wordExam : tokenExam)(context, source);
}

/** A row of metrics for each condition that the options ask for. */
export async function evaluateRows(
  subject: Model | Respondent,
  options: EvaluationOptions = {},
  hooks: EvaluationHooks = {},
): Promise<ResultRow[]> {
  const respondent = subject instanceof Model ? localRespondent(subject) : subject;
  const { contexts, decodings, bounds } = planEvaluation(subject.args, options);
  const rows: ResultRow[] = [];
  for (const [done, context] of contexts.entries()) {
    const exam = examOf(context, subject.source);
    const onProgress = (fraction: number): void =>
      hooks.onProgress?.((done + fraction) / contexts.length);
    const conditions = decodings.map((decoding) => ({ ...decoding, ...context.labels }));
    const scores = await score(respondent, exam, conditions, { ...hooks, onProgress });
    const limits = bounds ? await exam.bounds(hooks.signal) : {};
    rows.push(...scores.map((row) => ({ ...row, ...limits })));
  }
  return rows;
}

async function score(
  respondent: Respondent,
  exam: Exam,
  conditions: (Decoding & ResultRow)[],
  hooks: EvaluationHooks,
): Promise<ResultRow[]> {
  const { length } = exam.structures;
  const tallies = conditions.map(() => new Tally(exam.args));

  for (const indices of chunkedIndices(length, respondent.source && PRETRAINED_CHUNK)) {
    const asked = indices.map((index) => ({
      problem: exam.problem(index),
      attempts: conditions.flatMap((condition) => attemptsOf(exam, index, condition)),
    }));
    const replies = await respondent.respond(asked, exam.stopToken, hooks.signal);
    asked.forEach(({ problem: { index, chain } }, i) => {
      conditions.forEach((condition, c) => {
        const readings = replies[i].splice(0, condition.samples).map(exam.read);
        const answer = tallies[c].add(chain, readings);
        hooks.onPrediction?.({
          condition,
          index,
          true_chain: chain,
          replies: readings.map(({ shown }) => shown),
          answer,
          correct: answer === chain[chain.length - 1],
        });
      });
    });
    hooks.onProgress?.((indices[indices.length - 1] + 1) / length);
  }
  return conditions.map((condition, c) => ({
    ...condition,
    prompts: length,
    ...tallies[c].metrics(),
  }));
}

/** Sample i is the same whatever the number of samples, so a larger vote extends a smaller one. */
function attemptsOf(
  { openings, structures }: Exam,
  index: number,
  { mode, temperature, samples }: Decoding,
): Attempt[] {
  return range(samples).map((sample) => ({
    opening: openings[mode],
    sampling:
      temperature > 0
        ? { temperature, random: structures.stream("sampling", index, sample) }
        : undefined,
  }));
}

/** The training objective on the evaluation prompts: the mean over all their labelled tokens. */
export async function evaluationLoss(model: Model, signal?: AbortSignal): Promise<number> {
  const dataset = itemsOf(model, "eval");
  const means = new Means();
  for (const indices of chunkedIndices(dataset.length)) {
    const items = indices.map((index) => dataset.get(index));
    means.add("loss", await model.meanLoss(items, signal), labelCount(items));
  }
  return means.values().loss;
}
