/**
 * Lets one graph serve every batch size and prompt length.
 *
 * tfjs code sees sizes as plain numbers, which a recording would freeze. So a function is recorded
 * twice, with a different prime for each size each time. A number that differs between the
 * two recordings is then a product of sizes, and the ratio of its two values says of which.
 */
import { LabError } from "../base/errors";

const PRIMES = [
  [2, 3],
  [5, 7],
  [11, 13],
  [17, 19],
];

/** A size that may differ from call to call, always a multiple of `step`. One object is one size. */
export interface Size {
  step: number;
}

/** `factor` times each of the sizes, counted in its steps. */
export interface Product {
  factor: number;
  sizes: Size[];
}

export function cannotGeneralize(what: string): LabError {
  return new LabError(
    `The model cannot be compiled for all sizes: ${what} depends on the batch size or the prompt length. Derive it from the input tensors, or set compile: false.`,
  );
}

export class TrialSizes {
  constructor(private readonly all: Size[]) {}

  value(size: Size, trial: 0 | 1): number {
    return size.step * PRIMES[this.all.indexOf(size)][trial];
  }

  /** The product that was `first` in the first recording and `second` in the second. */
  explain(first: number, second: number): Product {
    const sizes: Size[] = [];
    for (const [index, size] of this.all.entries()) {
      const [a, b] = PRIMES[index];
      const excess = multiplicity(first, a) - multiplicity(second, a);
      for (let i = 0; i < excess; i++) {
        sizes.push(size);
        first /= a;
        second /= b;
      }
    }
    if (first !== second) throw cannotGeneralize("a constant");
    return { factor: first, sizes };
  }
}

function multiplicity(value: number, prime: number): number {
  return value !== 0 && value % prime === 0 ? 1 + multiplicity(value / prime, prime) : 0;
}
