import { listOf, memo } from "../base/collections";
import { LabError, quote, unknownChoice } from "../base/errors";
import type { Args } from "../config/args";
import type { ResolvedSettings } from "../config/resolve";
import { stagesOf } from "../config/stages";
import { dagName, dagSampler, type Dag, type DagSizes } from "./dag";
import { heldOutTest } from "./held-out";
import { Random, type Purpose } from "./random";

export const SPLITS = ["train", "eval"] as const;
export type Split = (typeof SPLITS)[number];

export interface Structure extends DagSizes {
  n_examples: number;
  adj_list: Dag;
}

/** The parts of a prompt that are drawn from outside training. */
export interface Unseen {
  processors?: boolean;
  dags?: boolean;
}

const MOST_DRAWS = 100_000;

/** The sizes and the DAG of each prompt of a split, the same for tokens and for words. */
export class Structures {
  readonly length: number;
  private readonly stages: ResolvedSettings[];
  private readonly heldOutTests = memo<(dag: Dag) => boolean>();
  private readonly drawDag: (sizes: DagSizes, random: Random) => Dag;

  constructor(
    readonly args: Args,
    readonly split: Split,
    readonly unseen: Unseen = {},
  ) {
    if (!SPLITS.includes(split)) throw new LabError(unknownChoice("split", split, SPLITS));
    this.length = split === "train" ? args.n_tasks : args.n_eval_tasks;
    this.drawDag = dagSampler(args, possibleSizes(args));
    this.stages = stagesOf(args);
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
    const args = this.stages[this.stageOf(index)];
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
    const isFixed = args.ablation_fixed_dag && !this.unseen.dags;
    const adj_list = isFixed ? this.fixedDag(sizes) : this.allowedDag(sizes, index);
    return { ...sizes, n_examples, adj_list };
  }

  /** The place in the curriculum of the prompt at `index`. Past its end come the run's own settings. */
  stageOf(index: number): number {
    const { curriculum, batch_size } = this.args;
    if (this.split === "eval") return curriculum.length;
    let end = 0;
    const stage = curriculum.findIndex(({ steps }) => index < (end += steps * batch_size));
    return stage < 0 ? curriculum.length : stage;
  }

  /** Whether only some of the DAGs that the strategy draws can occur here. */
  restrictsDags(): boolean {
    const { ablation_fixed_dag, held_out_dags } = this.args;
    return Boolean(this.unseen.dags) || (held_out_dags > 0 && !ablation_fixed_dag);
  }

  /** Whether this DAG is on our side of the divide between the seen and the unseen. */
  allows(sizes: DagSizes, dag: Dag): boolean {
    if (!this.restrictsDags()) return true;
    if (this.args.ablation_fixed_dag) return dagName(dag) !== dagName(this.fixedDag(sizes));
    const isHeldOut = this.heldOutTests(JSON.stringify(sizes), () =>
      heldOutTest(this.args, (random) => this.drawDag(sizes, random)),
    );
    return isHeldOut(dag) === Boolean(this.unseen.dags);
  }

  private allowedDag(sizes: DagSizes, index: number): Dag {
    const random = this.stream("dag", index);
    for (let draws = 0; draws < MOST_DRAWS; draws++) {
      const dag = this.drawDag(sizes, random);
      if (this.allows(sizes, dag)) return dag;
    }
    throw new LabError(
      `There is no unseen DAG at N ${sizes.n_inputs}, M ${sizes.n_parents} and C ${sizes.chain_length}: these sizes leave no choice of parents.`,
    );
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
export function possibleSizes(args: ResolvedSettings): DagSizes[] {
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
