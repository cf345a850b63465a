import { drawWordTask } from "../generators/words";
import type { PretrainedSource } from "../models/weights";
import { shownAfter } from "../prompts/transformations";
import { conversation, OPENINGS, readReply, reply, WordDataset } from "../prompts/word-dataset";
import { chatOf, promptCheck } from "../training/items";
import type { EvaluationSet, Passage } from "./evaluation-set";
import type { Context } from "./plan";
import { dropOf } from "./questions";

export function wordSet(context: Context, source?: PretrainedSource): EvaluationSet {
  const { args } = context;
  const { structures, mixture } = new WordDataset(args, "eval", context.unseen);
  const chat = chatOf({ args, source });
  const check = promptCheck({ args, source });
  const lead = chat.leadOf(OPENINGS.think);
  const opening = (start: string, rest: string): Passage => {
    const ids = chat.encodeReply(start, rest);
    const isWhole = ids.length === chat.encodeReply(start).length;
    return { ids, text: isWhole ? lead + start : chat.decode(ids) };
  };
  return {
    args,
    structures,
    stopToken: chat.endOfTurn,
    openings: {
      free: { ids: [], text: "" },
      think: opening(OPENINGS.think, "Step"),
      answer: opening(OPENINGS.answer, "\\boxed{"),
    },
    problem(index) {
      const { examples } = drawWordTask(structures, index);
      const coins = mixture.coins(index, examples.length).slice(0, -1);
      const shows = shownAfter(coins, dropOf(context, structures, index));
      const asked = chat.render(conversation(examples, shows).slice(0, -1));
      const text = asked.slice(0, asked.length - lead.length);
      const ids = chat.encode(text);
      check(ids);
      const query = examples[examples.length - 1];
      const guesses = [true, false].map((showsChain) => [
        ...chat.encodeReply(reply(query, showsChain)),
        chat.endOfTurn,
      ]);
      return {
        index,
        prompt: { ids, text },
        chain: query.chain_words,
        guesses,
        maxTokens: Math.max(args.max_pred_tokens, guesses[args.enable_cot ? 0 : 1].length),
      };
    },
    read({ tokens, text, length }) {
      const written = text ?? chat.decode(tokens!.filter((id) => id !== chat.endOfTurn));
      const shown = written.startsWith(lead) ? written.slice(lead.length) : written;
      const { steps, answer } = readReply(shown);
      return {
        steps: steps.map((value) => ({ value })),
        answer: answer === null ? null : { value: answer },
        length,
        shown,
      };
    },
  };
}
