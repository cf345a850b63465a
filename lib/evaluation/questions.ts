import type { Example } from "../generators/examples";
import { range } from "../generators/random";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { chooseSpans, dropChains, type Drop } from "../prompts/transformations";
import type { Context } from "./plan";

/** A demonstration as the prompt shows it. */
export interface Demonstration extends Example {
  shows_chain: boolean;
}

/** An evaluation prompt, cut off where the model has to take over. */
export interface Question {
  index: number;
  prompt: number[];
  demonstrations: Demonstration[];
  query: Example;
  /** The length of the true reply. */
  replyLength: number;
}

export function answerOf({ chain_tokens: chain }: Example): number {
  return chain[chain.length - 1];
}

/** The evaluation prompts of a context. Dropping one more chain keeps the earlier ones dropped. */
export class Questions {
  readonly dataset: TokenizedDataset;

  constructor(private readonly context: Omit<Context, "labels">) {
    this.dataset = new TokenizedDataset(context.args, "eval");
  }

  get(index: number): Question {
    const { dataset, context } = this;
    const { examples, framed, item } = dataset.prompt(index);
    const drop = (): Drop => ({
      count: context.dropped,
      order: context.order,
      random: dataset.structures.stream("drop", index),
    });

    const demonstrations = examples
      .slice(0, -1)
      .map((example, i) => ({ ...example, shows_chain: framed[i].shows_chain }));
    const shown = demonstrations.filter((demonstration) => demonstration.shows_chain);
    for (const span of chooseSpans(shown.length, drop())) shown[span].shows_chain = false;

    const { input_ids, last_example_cot } = (
      context.dropped > 0 ? dropChains(item, dataset.tokens, drop()) : item
    ).cot_eval;
    return {
      index,
      prompt: input_ids,
      demonstrations,
      query: examples[examples.length - 1],
      replyLength: last_example_cot.length,
    };
  }

  /** All questions, a few hundred at a time, so that memory stays flat. */
  *chunks(): Generator<Question[]> {
    for (const indices of chunkedIndices(this.dataset.length))
      yield indices.map((index) => this.get(index));
  }
}

export function* chunkedIndices(count: number, size = 512): Generator<number[]> {
  for (let start = 0; start < count; start += size)
    yield range(Math.min(size, count - start)).map((i) => start + i);
}
