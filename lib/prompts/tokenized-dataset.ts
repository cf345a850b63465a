import { LabError, quote } from "../base/errors";
import type { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { specialTokens, type SpecialTokens } from "../config/tokens";
import { drawTask, type Example, type Task } from "../generators/examples";
import type { Split } from "../generators/structure";
import { World } from "../generators/world";
import { Dataset } from "./dataset";
import { joinExamples, type Item } from "./item";
import { promptStrategy, type FramedExample, type PromptStrategy } from "./strategies";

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

  constructor(settings: Args | Settings, split: Split = "train") {
    super(settings, split);
    if (this.args.task !== "tokens") {
      throw new LabError(
        `task is ${quote(this.args.task)}; this works on "tokens" only. WordDataset gives the words.`,
      );
    }
    this.world = new World(this.args);
    this.tokens = specialTokens(this.args.vocab_size);
    this.strategy = promptStrategy(this.args.prompt_strategy);
    this.isStrategyOurs = !this.args.plugins().some(({ kind }) => kind === "prompt_strategy");
  }

  get(index: number): Item {
    return this.prompt(index).item;
  }

  task(index: number): Task {
    return drawTask(this.world, this.structures, index);
  }

  prompt(index: number): Prompt {
    const { args, tokens } = this;
    const task = this.task(index);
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
