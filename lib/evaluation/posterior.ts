/**
 * The Bayes-optimal predictor: it knows the world and the settings, but not the prompt's DAG or
 * processors. Chain tokens are deterministic, so its posterior is the prior, cut down to the
 * hypotheses that reproduce every demonstration.
 */
import { product, sum } from "simple-statistics";
import { combinations, memo, range } from "../base/collections";
import { LabError } from "../base/errors";
import type { DagSizes } from "../generators/dag";
import { answerOf, type Example } from "../generators/examples";
import type { Processor } from "../generators/processors";
import { possibleSizes } from "../generators/structure";
import type { TokenizedDataset } from "../prompts/tokenized-dataset";
import type { Demonstration } from "./questions";

/** For one chain position, or for the whole chain where the positions cannot be taken apart. */
export const MOST_HYPOTHESES = 20_000;

/** There is no exact ceiling to give; the message says why. */
export class NoCeiling extends LabError {}

/** A guess at how one chain position is computed. */
interface Rule {
  parents: number[];
  processor: Processor;
}

/** What the predictor is shown. */
export interface Evidence {
  demonstrations: Demonstration[];
  inputs: number[];
  /** The query's chain so far, to ask for the token after it. Without it, the answer is asked for. */
  steps?: number[];
  /** What the framing gives away of the chain's length. */
  allowsLength?(length: number): boolean;
}

interface Query {
  inputs: number[];
  position: number;
}

/** Unnormalized probability by token. */
type Odds = Map<number, number>;

function checkCount(count: number): void {
  if (count <= MOST_HYPOTHESES) return;
  throw new NoCeiling(
    `there are over ${MOST_HYPOTHESES.toLocaleString("en")} hypotheses for a prompt`,
  );
}

export function parentSetsAmong(nodes: number, size: number): number[][] {
  checkCount(range(size).reduce((count, i) => (count * (nodes - i)) / (i + 1), 1));
  return subsets(nodes, size);
}

function subsets(count: number, size: number): number[][] {
  if (size === 0) return [[]];
  return range(count - size + 1).flatMap((i) =>
    subsets(i + size - 1, size - 1).map((rest) => [...rest, i + size - 1]),
  );
}

export class BayesPredictor {
  private readonly counts = memo<number>();
  private readonly priors = new Map<string, Rule[][]>();

  constructor(private readonly dataset: TokenizedDataset) {
    const { args, unseen } = dataset.structures;
    const own = args.plugins().map(({ kind }) => kind);
    if (args.num_unique_H === null)
      throw new NoCeiling("without num_unique_H the processors are endless");
    if (unseen.processors) throw new NoCeiling("the unseen processors are endless");
    if (own.includes("prompt_strategy"))
      throw new NoCeiling("what a registered prompt strategy reveals is unknown");
    if (own.includes("dag_strategy") && (unseen.dags || !args.ablation_fixed_dag))
      throw new NoCeiling("a registered DAG strategy's prior is unknown");
  }

  /** The probability of each token at the evidence's `position`, or as the answer. */
  posterior(evidence: Evidence): Map<number, number> {
    const { demonstrations, inputs, steps = [], allowsLength = () => true } = evidence;
    const known = demonstrations.filter((example) => example.shows_chain);
    const hidden = demonstrations.filter((example) => !example.shows_chain);
    const shown = [...known, { input_tokens: inputs, chain_tokens: steps }];
    const odds: Odds = new Map();
    for (const sizes of possibleSizes(this.dataset.args)) {
      const length = sizes.chain_length;
      if (sizes.n_inputs !== inputs.length || length <= steps.length || !allowsLength(length))
        continue;
      if (known.some((example) => example.chain_tokens.length !== length)) continue;
      const prior = this.prior(sizes);
      const rules = prior.map((all, position) =>
        all.filter((rule) => this.explains(rule, position, shown)),
      );
      const query = { inputs, position: evidence.steps ? steps.length : length - 1 };
      const weight = 1 / this.hypothesisCount(sizes);
      if (hidden.length > 0 || this.dataset.structures.restrictsDags())
        this.addJointly(odds, rules, sizes, hidden, query, weight);
      else this.addByPosition(odds, rules, query, weight);
    }
    const total = sum([...odds.values()]);
    return new Map([...odds].map(([token, weight]) => [token, weight / total]));
  }

  private hypothesisCount(sizes: DagSizes): number {
    const { structures, args } = this.dataset;
    return this.counts(JSON.stringify(sizes), () => {
      const sets = range(sizes.chain_length).map((position) => this.parentSets(sizes, position));
      let dags = product(sets.map(({ length }) => length));
      if (structures.restrictsDags()) {
        checkCount(dags);
        const every = combinations<number[]>({ ...sets } as Record<number, number[][]>);
        dags = every.filter((dag) => structures.allows(sizes, Object.values(dag))).length;
      }
      return dags * args.num_unique_H! ** sizes.chain_length;
    });
  }

  /** The equally likely rules of each position. */
  private prior(sizes: DagSizes): Rule[][] {
    const key = JSON.stringify(sizes);
    if (!this.priors.has(key)) {
      const { world, args } = this.dataset;
      const rules = range(sizes.chain_length).map((position) => {
        const parentSets = this.parentSets(sizes, position);
        checkCount(parentSets.length * args.num_unique_H!);
        const pool = range(args.num_unique_H!).map((index) => world.pooled(index));
        return parentSets.flatMap((parents) => pool.map((processor) => ({ parents, processor })));
      });
      this.priors.set(key, rules);
    }
    return this.priors.get(key)!;
  }

  private parentSets(sizes: DagSizes, position: number): number[][] {
    const { args, structures } = this.dataset;
    if ((args.ablation_fixed_dag && !structures.unseen.dags) || args.dag_strategy === "markov")
      return [structures.fixedDag(sizes)[position]];
    return parentSetsAmong(sizes.n_inputs + position, sizes.n_parents);
  }

  private token({ processor, parents }: Rule, tokens: number[]): number {
    return this.dataset.world.rule.token(processor, parents, tokens);
  }

  private explains(rule: Rule, position: number, shown: Example[]): boolean {
    return shown.every(
      ({ input_tokens, chain_tokens }) =>
        position >= chain_tokens.length ||
        this.token(rule, [...input_tokens, ...chain_tokens]) === chain_tokens[position],
    );
  }

  /** With every chain shown the positions are independent, so rules that give one token go together. */
  private addByPosition(
    odds: Odds,
    rules: Rule[][],
    { inputs, position }: Query,
    weight: number,
  ): void {
    const later = product(rules.slice(position + 1).map(({ length }) => length));
    let chains = [{ tokens: inputs, weight: weight * later }];
    for (const candidates of rules.slice(0, position + 1)) {
      checkCount(chains.length * candidates.length);
      chains = chains.flatMap(({ tokens, weight }) => {
        const next: Odds = new Map();
        for (const rule of candidates) addOdds(next, this.token(rule, tokens), weight);
        return [...next].map(([token, weight]) => ({ tokens: [...tokens, token], weight }));
      });
    }
    for (const { tokens, weight } of chains) addOdds(odds, tokens[tokens.length - 1], weight);
  }

  /** A hidden chain, or a limit on whole DAGs, ties the positions together, so each hypothesis is tried. */
  private addJointly(
    odds: Odds,
    rules: Rule[][],
    sizes: DagSizes,
    hidden: Demonstration[],
    { inputs, position: asked }: Query,
    weight: number,
  ): void {
    checkCount(product(rules.map(({ length }) => length)));
    const chosen: Rule[] = [];
    // Each example's tokens, worked out only when asked for and kept while the rules behind them stay.
    const worked = [...hidden.map((example) => example.input_tokens), inputs].map((tokens) =>
      tokens.slice(),
    );
    const tokenAt = (tokens: number[], position: number): number => {
      while (tokens.length <= inputs.length + position)
        tokens.push(this.token(chosen[tokens.length - inputs.length], tokens));
      return tokens[inputs.length + position];
    };
    const fits = (): boolean =>
      hidden.every((example, i) => tokenAt(worked[i], rules.length - 1) === answerOf(example)) &&
      this.dataset.structures.allows(
        sizes,
        chosen.map(({ parents }) => parents),
      );
    const search = (position: number): void => {
      if (position === rules.length) {
        if (fits()) addOdds(odds, tokenAt(worked[hidden.length], asked), weight);
        return;
      }
      for (const rule of rules[position]) {
        chosen[position] = rule;
        for (const tokens of worked) while (tokens.length > inputs.length + position) tokens.pop();
        search(position + 1);
      }
    };
    search(0);
  }
}

function addOdds(odds: Odds, token: number, weight: number): void {
  if (weight > 0) odds.set(token, (odds.get(token) ?? 0) + weight);
}
