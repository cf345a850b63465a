/** Reading what a model wrote. */
import type { Args } from "../config/args";
import { ordinaryCount, specialTokens } from "../config/tokens";
import { range } from "../generators/random";

/** Where in a reply its parts are. */
export interface Reading {
  /** Null if the reply is malformed. */
  answerAt: number | null;
  stepsAt: number[];
}

export function replyReader(args: Args): (reply: number[]) => Reading {
  if (!args.enable_special_tokens) {
    return (reply) => ({ answerAt: reply.length - 1, stepsAt: range(reply.length - 1) });
  }
  const tokens = specialTokens(args.vocab_size);
  const ordinary = ordinaryCount(args);
  return (reply) => {
    const [open, answer, close, end] = reply.slice(-4);
    const isWellFormed =
      open === tokens.answer_start &&
      answer < ordinary &&
      close === tokens.answer_end &&
      end === tokens.eos;
    const stepsAt: number[] = [];
    if (reply[0] === tokens.think_start)
      for (let at = 1; reply[at] < ordinary; at++) stepsAt.push(at);
    return { answerAt: isWellFormed ? reply.length - 3 : null, stepsAt };
  };
}

/** The commonest value, the earliest winning a tie. Nulls have no vote. */
export function majority(votes: (number | null)[]): number | null {
  const counts = new Map<number, number>();
  for (const vote of votes) if (vote !== null) counts.set(vote, (counts.get(vote) ?? 0) + 1);
  let winner: number | null = null;
  for (const [vote, count] of counts)
    if (winner === null || count > counts.get(winner)!) winner = vote;
  return winner;
}
