import { listOf } from "../base/collections";
import { LabError, quote, unknownChoice } from "../base/errors";
import type { Args } from "../config/args";
import { dagSampler, type Dag, type DagSizes } from "./dag";
import { Random, type Purpose } from "./random";

export const SPLITS = ["train", "eval"] as const;
export type Split = (typeof SPLITS)[number];

export interface Structure extends DagSizes {
  n_examples: number;
  adj_list: Dag;
}

/** The sizes and the DAG of each prompt of a split, the same for tokens and for words. */
export class Structures {
  readonly length: number;
  private readonly drawDag: (sizes: DagSizes, random: Random) => Dag;

  constructor(
    readonly args: Args,
    readonly split: Split,
  ) {
    if (!SPLITS.includes(split)) throw new LabError(unknownChoice("split", split, SPLITS));
    this.length = split === "train" ? args.n_tasks : args.n_eval_tasks;
    this.drawDag = dagSampler(args);
  }

  stream(purpose: Purpose, index: number, ...keys: number[]): Random {
    return new Random(purpose, this.args.seed, SPLITS.indexOf(this.split), index, ...keys);
  }

  get(index: number): Structure {
    if (!Number.isInteger(index) || index < 0 || index >= this.length) {
      throw new LabError(
        `The index is ${quote(index)}; the ${this.split} split has prompts 0 to ${this.length - 1}.`,
      );
    }
    const { args } = this;
    const random = this.stream("sizes", index);
    const [n_inputs, parents, chain_length, n_examples] = [
      args.n_inputs,
      args.n_parents,
      args.chain_length,
      args.n_examples,
    ]
      .map(listOf)
      .map((choices) => choices[random.below(choices.length)]);
    const sizes = { n_inputs, n_parents: Math.min(parents, n_inputs), chain_length };
    const adj_list = args.ablation_fixed_dag
      ? this.fixedDag(sizes)
      : this.drawDag(sizes, this.stream("dag", index));
    return { ...sizes, n_examples, adj_list };
  }

  /** The world's DAG of these sizes. */
  fixedDag(sizes: DagSizes): Dag {
    const { n_inputs, n_parents, chain_length } = sizes;
    return this.drawDag(
      sizes,
      new Random("fixed_dag", this.args.world_seed, n_inputs, n_parents, chain_length),
    );
  }
}

/** Every N, M and C that the settings allow, once for each equally likely way to draw it. */
export function possibleSizes(args: Args): DagSizes[] {
  return listOf(args.n_inputs).flatMap((n_inputs) =>
    listOf(args.n_parents).flatMap((parents) =>
      listOf(args.chain_length).map((chain_length) => ({
        n_inputs,
        n_parents: Math.min(parents, n_inputs),
        chain_length,
      })),
    ),
  );
}
