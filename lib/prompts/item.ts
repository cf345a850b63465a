import { IGNORED_LABEL } from "../config/tokens";
import type { Dag } from "../generators/dag";
import type { FramedExample } from "./strategies";

/** A prompt, ready for a model. */
export interface Item {
  input_ids: number[];
  attention_mask: number[];
  /** Not shifted: `labels[i]` is `input_ids[i]`, or -100 where it takes no part in the loss. */
  labels: number[];
  adj_list: Dag;
  num_cot_examples: number;
  num_standard_examples: number;
  /** The prompt up to the end of the query's inputs, and the reply that should follow. */
  cot_eval: { input_ids: number[]; attention_mask: number[]; last_example_cot: number[] };
}

export type ItemFacts = Pick<Item, "adj_list" | "num_cot_examples" | "num_standard_examples">;

export function itemOf(ids: number[], labels: number[], reply: number[], facts: ItemFacts): Item {
  const contextLength = ids.length - reply.length;
  return {
    input_ids: ids,
    attention_mask: new Array(ids.length).fill(1),
    labels,
    adj_list: facts.adj_list,
    num_cot_examples: facts.num_cot_examples,
    num_standard_examples: facts.num_standard_examples,
    cot_eval: {
      input_ids: ids.slice(0, contextLength),
      attention_mask: new Array(contextLength).fill(1),
      last_example_cot: reply.slice(),
    },
  };
}

/** Joins examples into an item, after `opening` (`<bos>`, or nothing). */
export function joinExamples(opening: number[], examples: FramedExample[], adj_list: Dag): Item {
  const ids = opening.slice();
  const labels = opening.slice();
  for (const { question, reply } of examples) {
    for (const token of question) {
      ids.push(token);
      labels.push(IGNORED_LABEL);
    }
    for (const token of reply) {
      ids.push(token);
      labels.push(token);
    }
  }
  const shown = examples.filter((example) => example.shows_chain).length;
  return itemOf(ids, labels, examples[examples.length - 1].reply, {
    adj_list,
    num_cot_examples: shown,
    num_standard_examples: examples.length - shown,
  });
}
