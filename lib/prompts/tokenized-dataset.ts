import { z } from "zod";
import { check, LabError, quote } from "../base/errors";
import type { Args } from "../config/args";
import { whole } from "../config/fields";
import { verified } from "../config/plugins";
import type { Settings } from "../config/schema";
import { ordinaryCount, specialTokens, type SpecialTokens } from "../config/tokens";
import { drawTask, type Example, type Task } from "../generators/examples";
import { trialStreams } from "../generators/random";
import type { Split, Unseen } from "../generators/structure";
import { World } from "../generators/world";
import { Dataset } from "./dataset";
import { joinExamples, type Item } from "./item";
import { PROMPT_STRATEGIES, type FramedExample, type PromptStrategy } from "./strategies";

export interface Truth {
  examples: Example[];
  /** [position][layer][row][column] */
  processors: number[][][][];
  cot_example_prob: number;
}

/** A prompt at each stage: drawn, framed example by example, and joined. */
export interface Prompt extends Task {
  framed: FramedExample[];
  item: Item;
}

/** The token task. */
export class TokenizedDataset extends Dataset<Item> {
  readonly world: World;
  readonly tokens: SpecialTokens;
  private readonly strategy: PromptStrategy;
  private readonly isStrategyOurs: boolean;

  constructor(settings: Args | Settings, split: Split = "train", unseen?: Unseen) {
    super(settings, split, unseen);
    if (this.args.task !== "tokens") {
      throw new LabError(
        `task is ${quote(this.args.task)}; this works on "tokens" only. WordDataset gives the words.`,
      );
    }
    this.world = new World(this.args);
    this.tokens = specialTokens(this.args.vocab_size);
    const own = this.args.plugin("prompt_strategy");
    this.isStrategyOurs = !own;
    this.strategy = own
      ? verified<PromptStrategy>(own, (call) => this.tryStrategy(call))
      : PROMPT_STRATEGIES[this.args.prompt_strategy];
  }

  get(index: number): Item {
    return this.prompt(index).item;
  }

  task(index: number): Task {
    return drawTask(this.world, this.structures, index);
  }

  /** Frames the task at `index`, or an edit of it, with the coins of that index. */
  prompt(index: number, task = this.task(index)): Prompt {
    const { args, tokens } = this;
    const coins = this.mixture.coins(index, task.examples.length);
    const random = this.structures.stream("framing", index);
    const framed = task.examples.map((example, i) =>
      this.strategy(example, { coin: coins[i], tokens, random, args }),
    );
    if (!this.isStrategyOurs) framed.forEach((example) => this.checkFraming(example));
    const opening = args.enable_special_tokens ? [tokens.bos] : [];
    return { ...task, framed, item: joinExamples(opening, framed, task.adj_list) };
  }

  truth(index: number): Truth {
    const { examples, processors } = this.task(index);
    return {
      examples,
      processors: processors.map((processor) => this.world.weights(processor)),
      cot_example_prob: this.mixture.probability(index),
    };
  }

  /** The query's true chain at `index`, had `node` held `token`. Inputs are nodes 0..N-1, and chain tokens follow. */
  counterfactual(index: number, node: number, token: number): number[] {
    const { examples, adj_list, processors } = this.task(index);
    const { input_tokens: inputs, chain_tokens: chain } = examples[examples.length - 1];
    check(
      z.object({
        node: whole(0, inputs.length + chain.length - 1),
        token: whole(0, ordinaryCount(this.args) - 1),
      }),
      { node, token },
    );
    const nodes = [...inputs, ...chain];
    nodes[node] = token;
    return this.world.rule.chain(
      nodes.slice(0, inputs.length),
      adj_list,
      processors,
      nodes.slice(inputs.length, node + 1),
    );
  }

  private tryStrategy(strategy: PromptStrategy): FramedExample[] {
    const { args, tokens } = this;
    const { examples } = this.task(0);
    return trialStreams().map((random, i) =>
      strategy(structuredClone(examples[i % examples.length]), {
        coin: i % 2 === 0,
        tokens,
        random,
        args,
      }),
    );
  }

  private checkFraming(example: FramedExample): void {
    const { vocab_size, prompt_strategy } = this.args;
    const areIds = (ids?: number[]): boolean =>
      Array.isArray(ids) &&
      ids.length > 0 &&
      ids.every((id) => Number.isInteger(id) && id >= 0 && id < vocab_size);
    if (areIds(example?.question) && areIds(example?.reply)) return;
    throw new LabError(
      `prompt_strategy ${quote(prompt_strategy)} returned ${quote(example)}; question and reply must be non-empty lists of ids below ${vocab_size}.`,
    );
  }
}
