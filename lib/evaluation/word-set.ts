import { drawWordTask } from "../generators/words";
import type { PretrainedSource } from "../models/model";
import { shownAfter } from "../prompts/transformations";
import { conversation, OPENINGS, readReply, reply, WordDataset } from "../prompts/word-dataset";
import { chatOf, promptCheck } from "../training/items";
import { wordBounds } from "./bounds";
import type { EvaluationSet, Passage } from "./evaluation-set";
import type { Context } from "./plan";
import { dropOf } from "./questions";

export function wordSet(context: Context, source?: PretrainedSource): EvaluationSet {
  const { args } = context;
  const { structures, mixture } = new WordDataset(args, "eval");
  const chat = chatOf({ args, source });
  const check = promptCheck({ args, source });
  const question = chat.render(conversation([], []).concat({ role: "user", content: "?" }));
  const opening = (text: string): Passage => ({ ids: chat.encodeAfter(question, text), text });
  return {
    args,
    structures,
    stopToken: chat.endOfTurn,
    openings: {
      free: opening(""),
      think: opening(OPENINGS.think),
      answer: opening(OPENINGS.answer),
    },
    problem(index) {
      const { examples } = drawWordTask(structures, index);
      const coins = mixture.coins(index, examples.length).slice(0, -1);
      const shows = shownAfter(coins, dropOf(context, structures, index));
      const text = chat.render(conversation(examples, shows).slice(0, -1));
      const ids = chat.encode(text);
      check(ids);
      const query = examples[examples.length - 1];
      const guesses = [true, false].map((showsChain) => [
        ...chat.encodeAfter(question, reply(query, showsChain)),
        chat.endOfTurn,
      ]);
      return {
        index,
        prompt: { ids, text },
        chain: query.chain_words,
        guesses,
        maxTokens: args.max_pred_tokens,
      };
    },
    read({ tokens, text, length }) {
      const shown = text ?? chat.decode(tokens!.filter((id) => id !== chat.endOfTurn));
      const { steps, answer } = readReply(shown);
      return {
        steps: steps.map((value) => ({ value })),
        answer: answer === null ? null : { value: answer },
        length,
        shown,
      };
    },
    bounds: (signal) => wordBounds(args, signal),
  };
}
