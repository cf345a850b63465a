import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { Structures, type Split, type Unseen } from "../generators/structure";
import { Mixture } from "../recipes/mixture";

/** Prompts made on demand. Each is a pure function of the settings, the split and its index. */
export abstract class Dataset<Item> {
  readonly args: Args;
  readonly length: number;
  readonly structures: Structures;
  readonly mixture: Mixture;

  constructor(settings: Args | Settings, split: Split = "train", unseen?: Unseen) {
    this.args = new Args(settings).pinned();
    this.structures = new Structures(this.args, split, unseen);
    this.mixture = new Mixture(this.structures);
    this.length = this.structures.length;
  }

  abstract get(index: number): Item;

  /** What the prompt was made from, which a model never sees. */
  abstract truth(index: number): object;

  *[Symbol.iterator](): Iterator<Item> {
    for (let index = 0; index < this.length; index++) yield this.get(index);
  }
}
