import { range } from "../base/collections";
import { LabError, quote } from "../base/errors";
import type { Args } from "../config/args";
import { registerPlugin, verified, type PluginOptions } from "../config/plugins";
import { trialStreams, type Random } from "./random";

/** N, M and C of one prompt. */
export interface DagSizes {
  n_inputs: number;
  n_parents: number;
  chain_length: number;
}

/** The parents of each chain token. Inputs are nodes 0..N-1, and the chain tokens follow. */
export type Dag = number[][];
export type DagStrategy = (sizes: DagSizes, random: Random, args: Args) => Dag;

const STRATEGIES: Record<string, DagStrategy> = {
  random: ({ n_inputs, n_parents, chain_length }, random) =>
    range(chain_length).map((position) => random.sample(n_inputs + position, n_parents)),
  markov: ({ n_inputs, chain_length }) =>
    range(chain_length).map((position) => [n_inputs + position - 1]),
};

/** Makes `name` a value of the setting `dag_strategy`. */
export function registerDagStrategy(
  name: string,
  strategy: DagStrategy,
  options?: PluginOptions,
): void {
  registerPlugin("dag_strategy", name, strategy, options);
}

export function dagSampler(
  args: Args,
  trialSizes: DagSizes[],
): (sizes: DagSizes, random: Random) => Dag {
  const own = args.plugin("dag_strategy");
  if (!own) return (sizes, random) => STRATEGIES[args.dag_strategy](sizes, random, args);
  const strategy = verified<DagStrategy>(own, (call) =>
    trialStreams().map((random, i) => call(trialSizes[i % trialSizes.length], random, args)),
  );
  return (sizes, random) => {
    const dag = strategy(sizes, random, args);
    if (isDag(dag, sizes)) return dag;
    throw new LabError(
      `dag_strategy ${quote(args.dag_strategy)} returned ${quote(dag)}; it must return ${sizes.chain_length} non-empty lists of earlier nodes.`,
    );
  };
}

function isDag(dag: Dag, { n_inputs, chain_length }: DagSizes): boolean {
  const areEarlier = (parents: number[], position: number): boolean =>
    parents?.length > 0 &&
    parents.every((node) => Number.isInteger(node) && node >= 0 && node < n_inputs + position);
  return dag?.length === chain_length && dag.every(areEarlier);
}

/** The same for DAGs that differ only in the order of a token's parents. */
export function dagName(dag: Dag): string {
  return dag.map((parents) => [...parents].sort((a, b) => a - b)).join(";");
}

/** As in the papers: inputs are x1, x2, …, and chain tokens y1, y2, … */
export function nodeName(node: number, inputs: number): string {
  return node < inputs ? `x${node + 1}` : `y${node - inputs + 1}`;
}
