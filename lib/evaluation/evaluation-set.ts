/** What evaluation needs of a task, be it tokens or words. */
import type { Args } from "../config/args";
import type { Structures } from "../generators/structure";
import type { Reply } from "../models/replies";
import type { Mode } from "./plan";
import type { Reading, Value } from "./reading";

/** The model's own ids and, for words, the text that they spell. */
export interface Passage {
  ids: number[];
  text?: string;
}

export interface Problem {
  index: number;
  prompt: Passage;
  /** The true steps, then the answer. */
  chain: Value[];
  maxTokens: number;
  /** The chain in the model's ids, if each of its values is one token. */
  watched?: number[];
  /** The true replies, with and without the chain, in the model's ids. */
  guesses: number[][];
}

/** A reply from a model at hand, or from a server, which gives no losses and may give only text. */
export interface Written extends Partial<Reply> {
  text?: string;
  length: number;
}

/** The evaluation prompts of one context. Dropping one more chain keeps the earlier ones dropped. */
export interface EvaluationSet {
  args: Args;
  structures: Structures;
  stopToken?: number;
  /** How each mode begins the reply. */
  openings: Record<Mode, Passage>;
  problem(index: number): Problem;
  read(reply: Written): Reading;
}
