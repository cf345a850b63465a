/** A reply, read as steps and an answer. */

/** A token of the task, or a word. */
export type Value = number | string;

export interface Part {
  value: Value;
  /** Of each true chain value, where this part was written. */
  losses?: number[];
}

export interface Reading {
  steps: Part[];
  /** Null if the reply is malformed. */
  answer: Part | null;
  length: number;
  /** The reply as predictions show it. */
  shown: number[] | string;
}
