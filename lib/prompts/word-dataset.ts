import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import type { Split, Unseen } from "../generators/structure";
import { checkWordGrowth, drawWordTask, type WordExample } from "../generators/words";
import { Dataset } from "./dataset";
import type { ItemFacts } from "./item";

export interface ChatMessage {
  role: "system" | "user" | "assistant";
  content: string;
}

/** A conversation, in the layout that Hugging Face's `datasets` and TRL read. */
export interface ChatItem extends ItemFacts {
  messages: ChatMessage[];
  answer: string;
}

const SYSTEM_MESSAGE =
  "Each question gives a list of words. A hidden procedure, the same for every question in this " +
  "conversation, builds new words from them step by step, and its last word is the answer. Work " +
  "the procedure out from the examples. You may write the steps first. Put the answer in \\boxed{}.";

/** How the two parts of a reply begin. */
export const OPENINGS = { think: "<|im_start|>think\n", answer: "<|im_start|>final answer\n" };

export function reply({ chain_words: chain }: WordExample, showsChain: boolean): string {
  const answer = `${OPENINGS.answer}\\boxed{${chain[chain.length - 1]}}`;
  const steps = chain.slice(0, -1).map((word, i) => `Step ${i + 1}: ${word}\n`);
  return showsChain ? `${OPENINGS.think}${steps.join("")}${answer}` : answer;
}

export function conversation(examples: WordExample[], showsChain: boolean[]): ChatMessage[] {
  const turns = examples.flatMap((example, i): ChatMessage[] => [
    { role: "user", content: `Words: ${example.input_words.join(", ")}\nWhat is the answer?` },
    { role: "assistant", content: reply(example, showsChain[i]) },
  ]);
  return [{ role: "system", content: SYSTEM_MESSAGE }, ...turns];
}

/** The steps of a reply, and what its last box holds. Models like to put a word in `\text{}`. */
export function readReply(text: string): { steps: string[]; answer: string | null } {
  const boxes = [...text.matchAll(/\\boxed\{(?:\\text\{([^{}]*)\}|([^{}]*))\}/g)];
  const [, wrapped, bare] = boxes.pop() ?? [];
  return {
    steps: [...text.matchAll(/Step \d+: *([^\s<]*)/g)].map(([, word]) => word),
    answer: (wrapped ?? bare)?.trim() || null,
  };
}

/** The word task. It has the DAGs and the coins of the token task with the same settings. */
export class WordDataset extends Dataset<ChatItem> {
  constructor(settings: Args | Settings = {}, split: Split = "train", unseen?: Unseen) {
    // An Args is complete already; only bare settings take the word task's defaults.
    super(settings instanceof Args ? settings : { ...settings, task: "words" }, split, unseen);
    checkWordGrowth(this.args);
  }

  get(index: number): ChatItem {
    const { adj_list, examples } = drawWordTask(this.structures, index);
    const coins = this.mixture.coins(index, examples.length);
    const shown = coins.filter(Boolean).length;
    return {
      messages: conversation(examples, coins),
      answer: examples[examples.length - 1].chain_words[adj_list.length - 1],
      adj_list,
      num_cot_examples: shown,
      num_standard_examples: examples.length - shown,
    };
  }

  truth(index: number): { examples: WordExample[]; cot_example_prob: number } {
    return {
      examples: drawWordTask(this.structures, index).examples,
      cot_example_prob: this.mixture.probability(index),
    };
  }
}
