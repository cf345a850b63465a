import { range } from "../../base/collections";
import { Args } from "../../config/args";
import { TokenizedDataset } from "../../prompts/tokenized-dataset";
import { WordDataset } from "../../prompts/word-dataset";
import { chatHtml, chip, examplePieces, roleKey, tokensHtml } from "../prompt-view";
import { PROMPT_CONTROL, SIZES, type Widget } from "./widget";

const EXAMPLES = 6;

export type HybridPromptState = {
  cot_example_prob: number;
  prompt: number;
  framing: "tokens" | "chat";
};

export const hybridPromptWidget: Widget<HybridPromptState> = {
  controls: {
    cot_example_prob: {
      label: "CoT probability",
      values: range(11).map((tenths) => tenths / 10),
      initial: 0.5,
    },
    prompt: PROMPT_CONTROL,
    framing: { label: "Framing", values: ["tokens", "chat"], initial: "tokens" },
  },

  render({ cot_example_prob, prompt, framing }) {
    const args = new Args({
      ...SIZES,
      n_examples: EXAMPLES,
      prompt_strategy: "hybrid_special_token",
      cot_example_prob,
    });
    const dataset = framing === "chat" ? new WordDataset(args) : new TokenizedDataset(args);
    const item = dataset.get(prompt);
    const coins = dataset.mixture
      .coins(prompt, EXAMPLES)
      .map((coin) =>
        chip(coin ? { text: "CoT", role: "thought" } : { text: "direct", role: "marker" }),
      );
    const summary = `<p>${item.num_cot_examples} of ${EXAMPLES} examples show their chain: ${coins.join(" ")}</p>`;
    const body =
      "messages" in item ? chatHtml(item.messages) : tokensHtml(examplePieces(item, args));
    return `${summary}${body}<br>${roleKey()}`;
  },
};
