/**
 * The Bayes-optimal predictor: it knows the world and the settings, but not the prompt's DAG or
 * processors. Chain tokens are deterministic, so its posterior is the prior, cut down to the
 * hypotheses that reproduce every demonstration.
 */
import { range } from "../base/collections";
import { LabError } from "../base/errors";
import type { DagSizes } from "../generators/dag";
import type { Processor } from "../generators/processors";
import { possibleSizes } from "../generators/structure";
import type { TokenizedDataset } from "../prompts/tokenized-dataset";
import { answerOf, type Demonstration, type Question } from "./questions";

/** For one chain position, or for the whole chain where the positions cannot be taken apart. */
export const MOST_HYPOTHESES = 20_000;

/** There is no exact ceiling to give; the message says why. */
export class NoCeiling extends LabError {}

/** A guess at how one chain position is computed. */
interface Rule {
  parents: number[];
  processor: Processor;
}

/** Unnormalized probability by answer. */
type Odds = Map<number, number>;

function checkCount(count: number): void {
  if (count <= MOST_HYPOTHESES) return;
  throw new NoCeiling(
    `there are over ${MOST_HYPOTHESES.toLocaleString("en")} hypotheses for a prompt`,
  );
}

function subsets(count: number, size: number): number[][] {
  if (size === 0) return [[]];
  return range(count - size + 1).flatMap((i) =>
    subsets(i + size - 1, size - 1).map((rest) => [...rest, i + size - 1]),
  );
}

export class BayesPredictor {
  private readonly priors = new Map<string, Rule[][]>();

  constructor(private readonly dataset: TokenizedDataset) {
    const { args } = dataset;
    const own = args.plugins().map(({ kind }) => kind);
    if (args.num_unique_H === null)
      throw new NoCeiling("without num_unique_H the processors are endless");
    if (own.includes("prompt_strategy"))
      throw new NoCeiling("what a registered prompt strategy reveals is unknown");
    if (own.includes("dag_strategy") && !args.ablation_fixed_dag)
      throw new NoCeiling("a registered DAG strategy's prior is unknown");
  }

  /** The probability of each possible answer to the query. */
  posterior({
    demonstrations,
    query,
  }: Pick<Question, "demonstrations" | "query">): Map<number, number> {
    const shown = demonstrations.filter((example) => example.shows_chain);
    const hidden = demonstrations.filter((example) => !example.shows_chain);
    const odds: Odds = new Map();
    for (const sizes of possibleSizes(this.dataset.args)) {
      if (sizes.n_inputs !== query.input_tokens.length) continue;
      if (shown.some((example) => example.chain_tokens.length !== sizes.chain_length)) continue;
      const prior = this.prior(sizes);
      const rules = prior.map((all, position) =>
        all.filter((rule) => this.explains(rule, position, shown)),
      );
      const weight = prior.reduce((product, all) => product / all.length, 1);
      if (hidden.length === 0) this.addByPosition(odds, rules, query.input_tokens, weight);
      else this.addJointly(odds, rules, hidden, query.input_tokens, weight);
    }
    const total = [...odds.values()].reduce((a, b) => a + b, 0);
    return new Map([...odds].map(([answer, weight]) => [answer, weight / total]));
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
    if (args.ablation_fixed_dag || args.dag_strategy === "markov")
      return [structures.fixedDag(sizes)[position]];
    const nodes = sizes.n_inputs + position;
    checkCount(range(sizes.n_parents).reduce((count, i) => (count * (nodes - i)) / (i + 1), 1));
    return subsets(nodes, sizes.n_parents);
  }

  private token({ processor, parents }: Rule, tokens: number[]): number {
    return this.dataset.world.rule.token(processor, parents, tokens);
  }

  private explains(rule: Rule, position: number, shown: Demonstration[]): boolean {
    return shown.every(
      ({ input_tokens, chain_tokens }) =>
        this.token(rule, [...input_tokens, ...chain_tokens]) === chain_tokens[position],
    );
  }

  /** With every chain shown the positions are independent, so rules that give one token go together. */
  private addByPosition(odds: Odds, rules: Rule[][], inputs: number[], weight: number): void {
    let chains = [{ tokens: inputs, weight }];
    for (const candidates of rules) {
      checkCount(chains.length);
      chains = chains.flatMap(({ tokens, weight }) => {
        const next: Odds = new Map();
        for (const rule of candidates) addOdds(next, this.token(rule, tokens), weight);
        return [...next].map(([token, weight]) => ({ tokens: [...tokens, token], weight }));
      });
    }
    for (const { tokens, weight } of chains) addOdds(odds, tokens[tokens.length - 1], weight);
  }

  /** A hidden chain ties the positions together, so each whole hypothesis is tried. */
  private addJointly(
    odds: Odds,
    rules: Rule[][],
    hidden: Demonstration[],
    inputs: number[],
    weight: number,
  ): void {
    checkCount(rules.reduce((count, candidates) => count * candidates.length, 1));
    const chosen: Rule[] = [];
    // Each example's tokens, worked out only when asked for and kept while the rules behind them stay.
    const worked = [...hidden.map((example) => example.input_tokens), inputs].map((tokens) =>
      tokens.slice(),
    );
    const answer = (tokens: number[]): number => {
      while (tokens.length < inputs.length + rules.length)
        tokens.push(this.token(chosen[tokens.length - inputs.length], tokens));
      return tokens[tokens.length - 1];
    };
    const search = (position: number): void => {
      if (position === rules.length) {
        if (hidden.every((example, i) => answer(worked[i]) === answerOf(example)))
          addOdds(odds, answer(worked[hidden.length]), weight);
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
  odds.set(token, (odds.get(token) ?? 0) + weight);
}
