/** Free-running evaluation: the model writes each reply itself, with no teacher forcing. */
import { range } from "../generators/random";
import { labelCount } from "../models/batches";
import { generate, type Branch, type Reply } from "../models/generation";
import type { Model } from "../models/model";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { boundsOf } from "./bounds";
import { planEvaluation, type Context, type Decoding, type EvaluationOptions } from "./plan";
import { chunkedIndices, Questions, type Question } from "./questions";
import { Means, Tally } from "./tally";

export type ResultRow = Record<string, string | number | null>;

/** What a model made of one prompt under one condition. */
export interface Prediction {
  condition: ResultRow;
  index: number;
  true_chain: number[];
  replies: number[][];
  /** Null if no reply was well formed. */
  answer: number | null;
  correct: boolean;
}

export interface EvaluationHooks {
  signal?: AbortSignal;
  onPrediction?(prediction: Prediction): void;
  onProgress?(fraction: number): void;
}

/** A row of metrics for each condition that the options ask for. */
export async function evaluateRows(
  model: Model,
  options: EvaluationOptions = {},
  hooks: EvaluationHooks = {},
): Promise<ResultRow[]> {
  const { contexts, decodings, bounds } = planEvaluation(model.args, options);
  const rows: ResultRow[] = [];
  for (const [done, context] of contexts.entries()) {
    const onProgress = (fraction: number): void =>
      hooks.onProgress?.((done + fraction) / contexts.length);
    const scores = await scoreContext(model, context, decodings, { ...hooks, onProgress });
    const limits = bounds ? await boundsOf(new Questions(context), hooks.signal) : {};
    rows.push(...scores.map((row) => ({ ...row, ...limits })));
  }
  return rows;
}

async function scoreContext(
  model: Model,
  context: Context,
  decodings: Decoding[],
  hooks: EvaluationHooks,
): Promise<ResultRow[]> {
  const questions = new Questions(context);
  const { args, tokens, length } = questions.dataset;
  const conditions = decodings.map((decoding) => ({ ...decoding, ...context.labels }));
  const tallies = decodings.map(() => new Tally(args));
  const stopToken = args.enable_special_tokens ? tokens.eos : undefined;

  for (const chunk of questions.chunks()) {
    const requests = chunk.map((question) => ({
      prompt: question.prompt,
      watched: question.query.chain_tokens,
      branches: decodings.flatMap((decoding) => branchesOf(questions.dataset, question, decoding)),
    }));
    const replies = await generate(model, requests, { stopToken, signal: hooks.signal });
    chunk.forEach((question, i) => {
      decodings.forEach(({ samples }, d) => {
        const own = replies[i].splice(0, samples);
        const answer = tallies[d].add(question, own);
        hooks.onPrediction?.(predictionOf(conditions[d], question, own, answer));
      });
    });
    hooks.onProgress?.((chunk[chunk.length - 1].index + 1) / length);
  }
  return conditions.map((condition, d) => ({
    ...condition,
    prompts: length,
    ...tallies[d].metrics(),
  }));
}

/** Sample i is the same whatever the number of samples, so a larger vote extends a smaller one. */
function branchesOf(
  { args, tokens, structures }: TokenizedDataset,
  question: Question,
  { mode, temperature, samples }: Decoding,
): Branch[] {
  return range(samples).map((sample) => ({
    forced: { free: [], think: [tokens.think_start], answer: [tokens.answer_start] }[mode],
    maxTokens: args.enable_special_tokens ? args.max_pred_tokens : question.replyLength,
    sampling:
      temperature > 0
        ? { temperature, random: structures.stream("sampling", question.index, sample) }
        : undefined,
  }));
}

function predictionOf(
  condition: ResultRow,
  { index, query }: Question,
  replies: Reply[],
  answer: number | null,
): Prediction {
  const true_chain = query.chain_tokens;
  return {
    condition,
    index,
    true_chain,
    replies: replies.map((reply) => reply.tokens),
    answer,
    correct: answer === true_chain.at(-1),
  };
}

/** The training objective on the evaluation prompts: the mean over all their labelled tokens. */
export async function evaluationLoss(model: Model, signal?: AbortSignal): Promise<number> {
  const dataset = new TokenizedDataset(model.args, "eval");
  const means = new Means();
  for (const indices of chunkedIndices(dataset.length)) {
    const items = indices.map((index) => dataset.get(index));
    means.add("loss", await model.meanLoss(items, signal), labelCount(items));
  }
  return means.values().loss;
}
