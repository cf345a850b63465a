/** Pieces of source code for loops written out in full, which run over twice as fast: h stays in registers. */
import { range } from "../base/collections";

export function terms(width: number, term: (i: number) => string): string[] {
  return range(width).map(term);
}

/** The terms of a dot product of `x(i)` with the entries of `array` from `start` on. */
export function products(
  width: number,
  x: (i: number) => string,
  array: string,
  start: string,
): string[] {
  return terms(width, (i) => `${x(i)} * ${array}[(${start} + ${i}) | 0]`);
}

/** Added in pairs, so that few additions wait for each other. It rounds otherwise than a loop. */
export function pairwiseSum(parts: string[]): string {
  if (parts.length === 1) return parts[0];
  const half = parts.length >> 1;
  return `(${pairwiseSum(parts.slice(0, half))} + ${pairwiseSum(parts.slice(half))})`;
}
