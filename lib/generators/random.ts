import { randomNormal } from "d3-random";
import { xoroshiro128plusFromState } from "pure-rand/generator/xoroshiro128plus";
import { range } from "../base/collections";

/** Each purpose has a stream of its own, so that changing one draw leaves the others as they were. */
const PURPOSES = [
  "embeddings",
  "pool",
  "fixed_dag",
  "sizes",
  "dag",
  "processors",
  "inputs",
  "coins",
  "framing",
  "shuffle",
  "drop",
  "sampling",
  "weights",
  "adapters",
  "held_out",
  "edits",
  "trial",
] as const;
export type Purpose = (typeof PURPOSES)[number];

/** MurmurHash3's finalizer: a bijection of 32-bit words in which every bit affects every other. */
export function scramble(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return word ^ (word >>> 16);
}

function hashedState(keys: number[]): number[] {
  const state = [0x243f6a88, 0x13198a2e, 0x299f31d0, 0x082efa98];
  for (const key of keys) {
    state[0] ^= key;
    state[1] ^= key / 2 ** 32;
    for (let i = 0; i < 8; i++) state[(i + 1) & 3] = scramble(state[(i + 1) & 3] + state[i & 3]);
  }
  return state;
}

/** A few fixed streams, to try a function on. */
export function trialStreams(): Random[] {
  return range(16).map((key) => new Random("trial", key));
}

/** A random stream that is a pure function of its purpose and whole-number keys. */
export class Random {
  private readonly generator: { next(): number };
  private gaussian?: () => number;

  constructor(purpose: Purpose, ...keys: number[]) {
    this.generator = xoroshiro128plusFromState(hashedState([PURPOSES.indexOf(purpose), ...keys]));
  }

  /** Uniform on [0, 1), with 53 random bits. */
  uniform(): number {
    return ((this.generator.next() >>> 5) * 2 ** 26 + (this.generator.next() >>> 6)) / 2 ** 53;
  }

  /** Uniform on 0..count-1. */
  below(count: number): number {
    return Math.floor(this.uniform() * count);
  }

  normal(): number {
    this.gaussian ??= randomNormal.source(() => this.uniform())();
    return this.gaussian();
  }

  normals(count: number, deviation = 1): Float64Array {
    const values = new Float64Array(count);
    for (let i = 0; i < count; i++) values[i] = deviation * this.normal();
    return values;
  }

  /** `size` distinct numbers of 0..count-1. A larger size extends the sample of a smaller one. */
  sample(count: number, size: number): number[] {
    const pool = range(count);
    for (let i = 0; i < size; i++) {
      const j = i + this.below(count - i);
      [pool[i], pool[j]] = [pool[j], pool[i]];
    }
    return pool.slice(0, size);
  }
}
