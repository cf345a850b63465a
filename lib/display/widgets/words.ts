import { wordChain } from "../../generators/words";
import { WordDataset } from "../../prompts/word-dataset";
import { chatHtml, chip, monospace } from "../prompt-view";
import { dagPicture, nodesOf } from "./dag-picture";
import { PROMPT_CONTROL, SIZES, wholeNumbers, type Widget } from "./widget";

export type WordsState = { chain_length: number; char_offset: number; prompt: number };

export const wordsWidget: Widget<WordsState> = {
  controls: {
    chain_length: wholeNumbers("Chain length C", 1, 4, SIZES.chain_length),
    char_offset: wholeNumbers("Letter shift", 0, 5, 1),
    prompt: PROMPT_CONTROL,
  },

  render({ prompt, ...settings }) {
    const dataset = new WordDataset({
      ...SIZES,
      ...settings,
      n_examples: 1,
      prompt_strategy: "cot",
    });
    const { adj_list, messages } = dataset.get(prompt);
    const [{ input_words, chain_words }] = dataset.truth(prompt).examples;
    const words = [...input_words, ...chain_words];
    const nodes = nodesOf(adj_list, words.length);

    const lines = adj_list.map((parents, position) => {
      const child = input_words.length + position;
      const halves = parents.map((parent) => {
        // A chain of one step with one parent and no shift is the half that the rule keeps.
        const [half] = wordChain([words[parent]], [[0]], 0);
        const dropped = words[parent].slice(0, -half.length);
        return dropped + chip({ text: half, role: nodes[parent].role });
      });
      const result = chip({ text: words[child], role: nodes[child].role });
      return `${nodes[child].name}: ${halves.join(" + ")} → ${result}`;
    });
    const captions = words.map(() => "");
    const construction = dagPicture(adj_list, captions) + monospace(lines);
    return `<div class="columns"><div>${construction}</div><div>${chatHtml(messages)}</div></div>`;
  },
};
