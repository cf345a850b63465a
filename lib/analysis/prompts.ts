/** Evaluation prompts with their true replies in place, and where each node of the DAG lies in them. */
import * as tf from "@tensorflow/tfjs-core";
import { z } from "zod";
import { largest, range } from "../base/collections";
import { LabError, quote } from "../base/errors";
import type { Args } from "../config/args";
import { whole } from "../config/fields";
import { idOffset, ordinaryCount } from "../config/tokens";
import { pause } from "../engine/pause";
import { planEvaluation, SIZES } from "../evaluation/plan";
import { Questions, type Question } from "../evaluation/questions";
import { evenBatches, PASS_FACTOR } from "../models/batches";
import type { Model } from "../models/model";

const size = whole(1, 4096).optional();

/** The options that choose an analysis's prompts. A size that training mixes defaults to its largest. */
export const PROMPT_OPTIONS = {
  count: whole(2, 1e6).default(200),
  dropped: whole(0, 4095).default(0),
  n_inputs: size,
  n_parents: size,
  chain_length: size,
  n_examples: size,
};

export type PromptOptions = z.input<z.ZodObject<typeof PROMPT_OPTIONS>>;

export type AnalysisSchema<Own extends z.ZodRawShape = Record<never, never>> = z.ZodObject<
  Omit<typeof PROMPT_OPTIONS, keyof Own> & Own,
  z.core.$strict
>;

/** Parses an analysis's options: those that choose its prompts, and `own`. */
export function analysisOptions<Own extends z.ZodRawShape>(own: Own): AnalysisSchema<Own> {
  return z.strictObject({ ...PROMPT_OPTIONS, ...own }, "a mapping of options") as never;
}

export interface Work {
  signal?: AbortSignal;
  onProgress?(fraction: number): void;
}

export interface LocatedPrompt extends Question {
  /** The prompt and the true reply, in the model's ids. */
  ids: number[];
  /** For each example, the place of each node: inputs, then chain tokens. A hidden step has none. */
  places: (number | undefined)[][];
}

/** A chain token of the query that the prompt shows. */
export interface Target {
  /** In the chain, from 0. */
  position: number;
  /** The place whose logits predict it. */
  at: number;
  /** In the model's ids. */
  token: number;
  parents: number[];
  /** The earlier nodes that the prompt shows, and their places. */
  candidates: { node: number; at: number }[];
}

export function questionsOf(args: Args, { count, dropped, ...given }: PromptOptions): Questions {
  const sizes = SIZES.map((name) => [name, given[name] ?? largest(args[name])]);
  const fixed = Object.fromEntries(sizes);
  fixed.n_parents = given.n_parents ?? Math.min(fixed.n_parents, fixed.n_inputs);
  return new Questions(planEvaluation(args, { ...fixed, count, dropped }).contexts[0]);
}

export function locate({ dataset: { args } }: Questions, question: Question): LocatedPrompt {
  const own = question.prompt.concat(question.reply);
  const ordinary = range(own.length)
    .filter((at) => own[at] < ordinaryCount(args))
    .values();
  const places = [...question.demonstrations, question.query].map(
    ({ input_tokens, chain_tokens, shows_chain }) =>
      [...input_tokens, ...chain_tokens].map((token, node, nodes) => {
        if (!shows_chain && node >= input_tokens.length && node < nodes.length - 1)
          return undefined;
        const at = ordinary.next().value;
        if (at !== undefined && own[at] === token) return at;
        throw new LabError(
          `This analysis needs each example's inputs and chain in order, which prompt_strategy ${quote(args.prompt_strategy)} does not give.`,
        );
      }),
  );
  return { ...question, ids: own.map((id) => id + idOffset(args)), places };
}

export function locatedPrompts(questions: Questions): LocatedPrompt[] {
  return range(questions.dataset.length).map((index) => locate(questions, questions.get(index)));
}

export function targetsOf({ ids, places, task, query }: LocatedPrompt): Target[] {
  const shown = places[places.length - 1].flatMap((at, node) =>
    at === undefined ? [] : { node, at },
  );
  const inputs = query.input_tokens.length;
  return shown.slice(inputs).map(({ node, at }, i) => ({
    position: node - inputs,
    at: at - 1,
    token: ids[at],
    parents: task.adj_list[node - inputs],
    candidates: shown.slice(0, inputs + i),
  }));
}

/** Calls `visit` on batches of prompts of one length. It may leave tensors behind; they are freed. */
export async function inBatches<T extends { ids: number[] }>(
  model: Model,
  prompts: T[],
  { signal, onProgress }: Work,
  visit: (batch: T[]) => void,
): Promise<void> {
  const batches = evenBatches(
    prompts.map(({ ids }) => ids),
    PASS_FACTOR * model.passTokens,
  );
  for (const [done, batch] of batches.entries()) {
    tf.tidy(() => visit(batch.map((i) => prompts[i])));
    onProgress?.((done + 1) / batches.length);
    await pause(signal);
  }
}
