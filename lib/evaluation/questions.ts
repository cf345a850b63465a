import { chunkedIndices } from "../base/collections";
import type { Example, Task } from "../generators/examples";
import type { Structures } from "../generators/structure";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { dropChains, shownAfter, type Drop } from "../prompts/transformations";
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
  query: Demonstration;
  /** The true reply. */
  reply: number[];
  task: Task;
}

export function dropOf({ dropped, order }: Context, structures: Structures, index: number): Drop {
  return { count: dropped, order, random: structures.stream("drop", index) };
}

/** The token task's evaluation prompts, with all that is known of them. */
export class Questions {
  readonly dataset: TokenizedDataset;

  constructor(private readonly context: Context) {
    this.dataset = new TokenizedDataset(context.args, "eval", context.unseen);
  }

  /** The prompt at `index`, or an edit of its task in the same framing. */
  get(index: number, task?: Task): Question {
    const { dataset, context } = this;
    const { examples, framed, item, adj_list, processors } = dataset.prompt(index, task);
    const drop = (): Drop => dropOf(context, dataset.structures, index);
    const shows = shownAfter(
      framed.slice(0, -1).map((example) => example.shows_chain),
      drop(),
    );
    const demonstrations = shows.map((shows_chain, i) => ({ ...examples[i], shows_chain }));

    const { input_ids, last_example_cot } = (
      context.dropped > 0 ? dropChains(item, dataset.tokens, drop()) : item
    ).cot_eval;
    return {
      index,
      prompt: input_ids,
      demonstrations,
      query: {
        ...examples[examples.length - 1],
        shows_chain: framed[framed.length - 1].shows_chain,
      },
      reply: last_example_cot,
      task: { adj_list, processors, examples },
    };
  }

  /** All questions, a few hundred at a time, so that memory stays flat. */
  *chunks(): Generator<Question[]> {
    for (const indices of chunkedIndices(this.dataset.length))
      yield indices.map((index) => this.get(index));
  }
}
