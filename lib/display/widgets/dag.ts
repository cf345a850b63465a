import { TokenizedDataset } from "../../prompts/tokenized-dataset";
import { roleKey } from "../prompt-view";
import { dagPicture } from "./dag-picture";
import { PROMPT_CONTROL, SIZES, wholeNumbers, type Widget } from "./widget";

export type DagState = {
  n_inputs: number;
  n_parents: number;
  chain_length: number;
  prompt: number;
};

export const dagWidget: Widget<DagState> = {
  controls: {
    n_inputs: wholeNumbers("Inputs N", 1, 7, SIZES.n_inputs),
    n_parents: wholeNumbers("Parents M", 1, 5, SIZES.n_parents),
    chain_length: wholeNumbers("Chain length C", 1, 6, SIZES.chain_length),
    prompt: PROMPT_CONTROL,
  },

  render({ prompt, ...sizes }) {
    const n_parents = Math.min(sizes.n_parents, sizes.n_inputs);
    const dataset = new TokenizedDataset({ ...sizes, n_parents, n_examples: 1 });
    const { adj_list, examples } = dataset.task(prompt);
    const tokens = [...examples[0].input_tokens, ...examples[0].chain_tokens];
    const note = n_parents < sizes.n_parents ? ` M is capped at N = ${n_parents}.` : "";
    return (
      dagPicture(adj_list, tokens.map(String)) +
      roleKey(["input", "thought", "answer"]) +
      `<p><code>adj_list = ${JSON.stringify(adj_list)}</code>${note}</p>`
    );
  },
};
