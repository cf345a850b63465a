import type { Args } from "../config/args";
import { registerPlugin, type PluginOptions } from "../config/plugins";
import type { SpecialTokens } from "../config/tokens";
import type { Example } from "../generators/examples";
import type { Random } from "../generators/random";

/** One example as tokens: the unlabelled `question`, then the `reply` that the model learns. */
export interface FramedExample {
  question: number[];
  reply: number[];
  shows_chain: boolean;
}

export interface FramingContext {
  /** This example's coin, tossed with the prompt's CoT probability. */
  coin: boolean;
  tokens: SpecialTokens;
  random: Random;
  args: Args;
}

export type PromptStrategy = (example: Example, context: FramingContext) => FramedExample;

function plain({ input_tokens, chain_tokens }: Example, shows_chain: boolean): FramedExample {
  return {
    question: input_tokens,
    reply: shows_chain ? chain_tokens : chain_tokens.slice(-1),
    shows_chain,
  };
}

function marked(
  { input_tokens, chain_tokens }: Example,
  shows_chain: boolean,
  tokens: SpecialTokens,
): FramedExample {
  const thought = shows_chain
    ? [tokens.think_start, ...chain_tokens.slice(0, -1), tokens.think_end]
    : [];
  return {
    question: [tokens.input_start, ...input_tokens, tokens.input_end],
    reply: [
      ...thought,
      tokens.answer_start,
      ...chain_tokens.slice(-1),
      tokens.answer_end,
      tokens.eos,
    ],
    shows_chain,
  };
}

export const PROMPT_STRATEGIES: Record<string, PromptStrategy> = {
  standard: (example) => plain(example, false),
  cot: (example) => plain(example, true),
  standard_special_token: (example, { tokens }) => marked(example, false, tokens),
  cot_special_token: (example, { tokens }) => marked(example, true, tokens),
  hybrid_special_token: (example, { tokens, coin }) => marked(example, coin, tokens),
};

/**
 * Makes `name` a value of the setting `prompt_strategy`. A reply must end with the answer or, with
 * `special_tokens: true`, with `<ans> answer </ans> <eos>`.
 */
export function registerPromptStrategy(
  name: string,
  strategy: PromptStrategy,
  options?: PluginOptions & { special_tokens?: boolean },
): void {
  registerPlugin("prompt_strategy", name, strategy, options);
}
