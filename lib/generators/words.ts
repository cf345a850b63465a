import { largest, range } from "../base/collections";
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import { stagesOf } from "../config/stages";
import type { Dag } from "./dag";
import { possibleSizes, type Structures } from "./structure";

const A = "a".charCodeAt(0);
const MOST_LETTERS_IN_A_PROMPT = 10_000_000;

export interface WordExample {
  input_words: string[];
  chain_words: string[];
}

export interface WordTask {
  adj_list: Dag;
  examples: WordExample[];
}

/** Each chain word joins the second halves of its parents and shifts every letter by `offset`. */
export function wordChain(inputs: string[], dag: Dag, offset: number): string[] {
  const shift = (letter: string): string =>
    String.fromCharCode(A + ((letter.charCodeAt(0) - A + offset) % 26));
  const words = [...inputs];
  for (const parents of dag) {
    const halves = parents.map((parent) =>
      words[parent].slice(Math.floor(words[parent].length / 2)),
    );
    words.push(halves.join("").replace(/./g, shift));
  }
  return words.slice(inputs.length);
}

export function drawWordTask(structures: Structures, index: number): WordTask {
  const { word_length, char_offset } = structures.args;
  const { n_inputs, n_examples, adj_list: drawn } = structures.get(index);
  const adj_list = drawn.map((parents) => [...parents].sort((a, b) => a - b));
  const random = structures.stream("inputs", index);
  const word = (): string =>
    String.fromCharCode(...range(word_length).map(() => A + random.below(26)));
  const examples = range(n_examples).map(() => {
    const inputs = range(n_inputs).map(word);
    return { input_words: inputs, chain_words: wordChain(inputs, adj_list, char_offset) };
  });
  return { adj_list, examples };
}

/** With more than two parents words grow exponentially, so the worst DAG is checked beforehand. */
export function checkWordGrowth(args: Args): void {
  const total = (lengths: number[]): number => lengths.reduce((sum, length) => sum + length, 0);
  for (const { n_inputs, n_parents, chain_length } of stagesOf(args).flatMap(possibleSizes)) {
    const parents = args.dag_strategy === "markov" ? 1 : n_parents;
    const lengths: number[] = new Array(n_inputs).fill(args.word_length);
    for (let step = 0; step < chain_length; step++) {
      const longest = [...lengths].sort((a, b) => b - a).slice(0, parents);
      lengths.push(total(longest.map((length) => Math.ceil(length / 2))));
    }
    const letters = total(lengths) * largest(args.n_examples);
    if (letters > MOST_LETTERS_IN_A_PROMPT) {
      throw new LabError(
        `With n_parents ${n_parents} and chain_length ${chain_length} words grow to ${letters.toPrecision(2)} letters a prompt; the limit is ${MOST_LETTERS_IN_A_PROMPT.toLocaleString("en")}.`,
      );
    }
  }
}
