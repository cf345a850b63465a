import { largest, range } from "../base/collections";
import type { Args } from "../config/args";
import { idOffset, ordinaryCount, specialTokens } from "../config/tokens";
import type { PretrainedSource } from "../models/weights";
import { promptCheck } from "../training/items";
import type { EvaluationSet, Written } from "./evaluation-set";
import type { Context } from "./plan";
import { Questions } from "./questions";
import type { Part, Reading } from "./reading";

/** The length of `<ans> y </ans> <eos>`. */
const ENDING = 4;

export function tokenSet(context: Context, source?: PretrainedSource): EvaluationSet {
  const { args } = context;
  const questions = new Questions(context);
  const { tokens, structures } = questions.dataset;
  const check = promptCheck({ args, source });
  const offset = idOffset(args);
  const moved = (ids: number[]): number[] => (offset ? ids.map((id) => id + offset) : ids);
  // The chain, its four markers and <eos>.
  const longestReply = args.enable_cot ? largest(args.chain_length) + 5 : ENDING;
  return {
    args,
    structures,
    stopToken: args.enable_special_tokens ? tokens.eos + offset : undefined,
    openings: {
      free: { ids: [] },
      think: { ids: moved([tokens.think_start]) },
      answer: { ids: moved([tokens.answer_start]) },
    },
    problem(index) {
      const { prompt, query, reply } = questions.get(index);
      check(prompt);
      return {
        index,
        prompt: { ids: moved(prompt) },
        chain: query.chain_tokens,
        watched: moved(query.chain_tokens),
        guesses: (args.enable_special_tokens ? [reply, reply.slice(-ENDING)] : [reply]).map(moved),
        maxTokens: args.enable_special_tokens
          ? Math.max(args.max_pred_tokens, longestReply, reply.length)
          : reply.length,
      };
    },
    read: tokenReader(args),
  };
}

export function tokenReader(args: Args): (reply: Written) => Reading {
  const tokens = specialTokens(args.vocab_size);
  const offset = idOffset(args);
  // A pretrained model can write ids on both sides of the task's.
  const isOrdinary = (id: number): boolean => id >= 0 && id < ordinaryCount(args);
  return ({ tokens: ids, losses, length }) => {
    const shown = ids!.map((id) => id - offset);
    const part = (at: number): Part => ({ value: shown[at], losses: losses?.[at] });
    if (!args.enable_special_tokens)
      return { steps: range(length - 1).map(part), answer: part(length - 1), length, shown };

    const [open, answer, close, end] = shown.slice(-ENDING);
    const isWellFormed =
      open === tokens.answer_start &&
      isOrdinary(answer) &&
      close === tokens.answer_end &&
      end === tokens.eos;
    const steps: Part[] = [];
    if (shown[0] === tokens.think_start)
      for (let at = 1; isOrdinary(shown[at]); at++) steps.push(part(at));
    return { steps, answer: isWellFormed ? part(length - 3) : null, length, shown };
  };
}
