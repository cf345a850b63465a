/**
 * Finds the token of a list with the highest `⟨h, E[id]⟩`, scoring a group of tokens with each multiplication.
 *
 * h and E are rounded to small integers, and the entries of a group are packed side by side, as digits of
 * one 52-bit number. One dot product then gives all their rough scores. Only a token whose rough score comes
 * within the rounding error of the best so far is scored exactly, so the winner is that of a plain scan.
 */
import { range } from "../base/collections";
import { pairwiseSum, products, terms } from "./unrolled";

const BITS = 52;
/** Bitwise operators take 32 bits, so a sum is tested in two halves. */
const HALF = 2 ** (BITS / 2);
/** Wider rows have more rounding error, and need larger digits. */
const WIDEST_IN_FOURS = 40;
/** Covers floating-point rounding in a bound, so that it never hides a true winner. */
const SLACK = 1 + 1e-6;

export interface TokenList {
  ids: Int32Array;
  /** A row for each group. */
  packed: Float64Array;
  /** For each group, a bound on ⟨h, E[id]⟩ / ‖h‖ from there on. The last is for tokens not listed. */
  bounds: Float64Array;
}

/** The best token, the lowest id winning a tie, or -1 if one beyond the list could beat it. */
type Search = (h: Float64Array, norm: number, list: TokenList) => number;

export class Sieve {
  readonly search: Search;
  private readonly groupSize: number;
  /** Of the digits. */
  private readonly base: number;
  /** h and the longest row are scaled to this length, at which a rough score is under base / 4. */
  private readonly radius: number;
  private readonly rounded: Float64Array;

  constructor(
    table: Float64Array,
    private readonly width: number,
    count: number,
  ) {
    this.groupSize = width <= WIDEST_IN_FOURS ? 4 : 3;
    this.base = 2 ** Math.floor(BITS / this.groupSize);
    this.radius = Math.sqrt(this.base / 4 - 1) - Math.sqrt(width) / 2;
    const rows = table.subarray(0, count * width);
    const scale = this.radius / (longestRow(rows, width) || 1);
    const rounded = (this.rounded = rows.map((entry) => Math.round(entry * scale)));
    const errors = rows.map((entry, at) => entry * scale - rounded[at]);
    const source = this.source(scale, longestRow(errors, width));
    this.search = new Function("table", source)(table) as Search;
  }

  /** `ids` go by falling `boundAt(rank)`, which is also asked about the rank after the last. */
  list(ids: Int32Array, boundAt: (rank: number) => number): TokenList {
    const { groupSize, width, base, rounded } = this;
    const groups = Math.ceil(ids.length / groupSize);
    const packed = new Float64Array(groups * width);
    const bounds = new Float64Array(groups + 1);
    for (let group = 0; group <= groups; group++) {
      const first = Math.min(group * groupSize, ids.length);
      bounds[group] = boundAt(first) * SLACK;
      for (let rank = Math.min(first + groupSize, ids.length) - 1; rank >= first; rank--)
        for (let i = 0, at = group * width; i < width; i++, at++)
          packed[at] = packed[at] * base + rounded[ids[rank] * width + i];
    }
    return { ids, packed, bounds };
  }

  /**
   * g is h rounded. `bias` makes each digit of the sum `base / 2 + rough score - threshold`, whose top bit
   * says whether the token needs an exact score. `error` bounds a rough score's, by Cauchy-Schwarz.
   */
  private source(scale: number, rowError: number): string {
    const { width, groupSize, base, radius } = this;
    const ones = range(groupSize).reduce((sum, digit) => sum + base ** digit, 0);
    const topBits = (ones * base) / 2;
    const lowest = -base / 4;
    return `return (h, norm, { ids, packed, bounds }) => {
      const stretch = ${radius} / norm;
      const ${terms(width, (i) => `s${i} = h[${i}] * stretch, g${i} = Math.floor(s${i} + 0.5)`)};
      const gap = Math.sqrt(${pairwiseSum(terms(width, (i) => `(s${i} - g${i}) * (s${i} - g${i})`))});
      const error = gap * ${radius + rowError} + ${radius * rowError + 0.01};
      let best = -Infinity;
      let winner = 0;
      let bias = ${topBits - ones * lowest};
      for (let group = 0; bounds[group] * norm >= best; group++) {
        if (group === bounds.length - 1) return -1;
        const at = (group * ${width}) | 0;
        const sum = bias + ${pairwiseSum(products(width, (i) => `g${i}`, "packed", "at"))};
        if (!((sum & ${topBits % HALF}) | ((sum * ${1 / HALF}) & ${Math.floor(topBits / HALF)}))) continue;
        const end = Math.min((group + 1) * ${groupSize}, ids.length);
        for (let rank = group * ${groupSize}, rest = sum * ${2 / base}; rank < end; rank++, rest *= ${1 / base}) {
          if (!(rest & 1)) continue;
          const id = ids[rank];
          const row = id * ${width};
          const score = ${products(width, (i) => `h[${i}]`, "table", "row").join(" + ")};
          if (score >= best && (score > best || id < winner)) {
            best = score;
            winner = id;
          }
        }
        bias = ${topBits} - ${ones} * Math.max(Math.ceil(best * stretch * ${scale} - error), ${lowest});
      }
      return winner;
    };`;
  }
}

function longestRow(rows: Float64Array, width: number): number {
  let longest = 0;
  for (let start = 0; start < rows.length; start += width)
    longest = Math.max(longest, Math.hypot(...rows.subarray(start, start + width)));
  return longest;
}
