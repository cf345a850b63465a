import { range } from "../base/collections";
import { scramble, type Random } from "./random";

/**
 * A shuffle of 0..count-1 that takes no memory: a Feistel network over the next power of four,
 * applied again until it lands in range.
 */
export function permutation(count: number, random: Random): (index: number) => number {
  const half = 2 ** Math.max(1, Math.ceil(Math.log2(count) / 2));
  const keys = range(8).map(() => random.below(2 ** 32));
  return (index) => {
    do {
      let [left, right] = [Math.floor(index / half), index % half];
      for (const key of keys) [left, right] = [right, (left ^ scramble(right ^ key)) & (half - 1)];
      index = left * half + right;
    } while (index >= count);
    return index;
  };
}
