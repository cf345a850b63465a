import { range } from "./random";

const SIGN_BITS = 10;
/** Below this many tokens a full scan is as quick. */
const SMALLEST_INDEXED = 48;
const LONGEST_SHORTLIST = 2048;
/** Covers the rounding of bounds and scores, so that the index never skips a true winner. */
const SLACK = 1 + 1e-6;

interface Shortlist {
  ids: Int32Array;
  /** Falling upper bounds on ⟨h, E[id]⟩ / ‖h‖; the extra last one covers all tokens not listed. */
  bounds: Float32Array;
}

/** The best token of a list, or undefined if one beyond the list could still beat it. */
type Scan = (h: Float64Array, list: Shortlist, reach: number) => number | undefined;

/** Written out for one table, so that h stays in registers: over twice as fast as a loop. */
function scanOf(table: Float64Array, width: number): Scan {
  const terms = (term: (i: number) => string): string[] => range(width).map(term);
  const body = `
    const ${terms((i) => `h${i} = h[${i}]`).join(", ")};
    let best = -Infinity;
    let winner = 0;
    for (let rank = 0; bounds[rank] * reach >= best; rank++) {
      if (rank === ids.length) return undefined;
      const id = ids[rank];
      const row = id * ${width};
      const score = ${terms((i) => `h${i} * table[(row + ${i}) | 0]`).join(" + ")};
      if (score >= best && (score > best || id < winner)) {
        best = score;
        winner = id;
      }
    }
    return winner;`;
  return new Function("table", `return (h, { ids, bounds }, reach) => {${body}};`)(table) as Scan;
}

/**
 * Finds `argmax_v ⟨h, E[v]⟩` exactly, the lowest id winning a tie.
 *
 * Given the signs of h, a token scores at most ‖h‖ times the norm of those of its entries that agree
 * in sign. Tokens are tried in falling order of that bound until none left can win, which at the
 * default settings is after about a tenth of them.
 */
export class NearestToken {
  private readonly scan: Scan;
  private readonly everyToken: Shortlist;
  private readonly shortlists: (Shortlist | undefined)[] = new Array(2 ** SIGN_BITS).fill(
    undefined,
  );

  constructor(
    private readonly table: Float64Array,
    private readonly width: number,
    private readonly count: number,
  ) {
    this.scan = scanOf(table, width);
    this.everyToken = shortlistOf(
      count,
      count,
      (id) => id,
      () => Infinity,
    );
  }

  find(h: Float64Array): number {
    if (this.count < SMALLEST_INDEXED) return this.scanAll(h);
    let signs = 0;
    let squares = 0;
    for (let i = 0; i < h.length; i++) {
      squares += h[i] * h[i];
      if (i < SIGN_BITS) signs |= +(h[i] < 0) << i;
    }
    if (squares === 0) return this.scanAll(h);
    const shortlist = (this.shortlists[signs] ??= this.shortlist(signs));
    return this.scan(h, shortlist, Math.sqrt(squares) * SLACK) ?? this.scanAll(h);
  }

  scanAll(h: Float64Array): number {
    return this.scan(h, this.everyToken, 1)!;
  }

  private shortlist(signs: number): Shortlist {
    const { table, width, count } = this;
    // A bound's bits and its id share one number, so that a plain numeric sort ranks the tokens.
    const bound = new Float32Array(1);
    const boundBits = new Uint32Array(bound.buffer);
    const ranked = new Float64Array(count);
    for (let id = 0; id < count; id++) {
      let squares = 0;
      for (let i = 0; i < width; i++) {
        const entry = table[id * width + i];
        // Without a branch, which would be mispredicted half the time.
        squares +=
          i < SIGN_BITS ? entry * entry * (1 ^ +(entry < 0) ^ ((signs >> i) & 1)) : entry * entry;
      }
      bound[0] = Math.sqrt(squares);
      ranked[id] = boundBits[0] * count + id;
    }
    ranked.sort().reverse();
    const boundAt = (rank: number): number => {
      boundBits[0] = ranked[rank] / count;
      return bound[0];
    };
    return shortlistOf(
      Math.min(count, LONGEST_SHORTLIST),
      count,
      (rank) => ranked[rank] % count,
      boundAt,
    );
  }
}

/** The first `length` of `count` ranked tokens. */
function shortlistOf(
  length: number,
  count: number,
  idAt: (rank: number) => number,
  boundAt: (rank: number) => number,
): Shortlist {
  const ids = new Int32Array(length);
  const bounds = new Float32Array(length + 1);
  for (let rank = 0; rank < length; rank++) ids[rank] = idAt(rank);
  for (let rank = 0; rank <= length; rank++)
    bounds[rank] = rank < count ? boundAt(rank) : -Infinity;
  return { ids, bounds };
}
