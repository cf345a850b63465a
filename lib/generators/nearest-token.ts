import { Sieve, type TokenList } from "./sieve";

const SIGN_BITS = 10;
/** In wider rows, ten signs rule out too little. */
const WIDEST_INDEXED = 16;
const LONGEST_SHORTLIST = 2048;
/** A shortlist costs about as much to make as this many searches without it. */
const SEARCHES_BEFORE_SHORTLIST = 64;
/** Outside this range of ‖h‖², the bounds could overflow or vanish. */
const SQUARES = { least: 1e-50, most: 1e50 };

/**
 * Finds `argmax_v ⟨h, E[v]⟩` exactly, the lowest id winning a tie.
 *
 * Given the signs of h, a token scores at most ‖h‖ times the norm of those of its entries that agree
 * in sign. Tokens are tried in falling order of that bound until none left can win, which at the
 * default settings is after about a tenth of them.
 */
export class NearestToken {
  private readonly sieve: Sieve;
  private readonly everyToken: TokenList;
  private readonly searches = new Uint32Array(2 ** SIGN_BITS);
  private readonly shortlists: (TokenList | undefined)[] = new Array(2 ** SIGN_BITS).fill(
    undefined,
  );

  constructor(
    private readonly table: Float64Array,
    private readonly width: number,
    private readonly count: number,
  ) {
    this.sieve = new Sieve(table, width, count);
    this.everyToken = this.ranked(count, 0, 0);
  }

  find(h: Float64Array): number {
    let signs = 0;
    let squares = 0;
    for (let i = 0; i < h.length; i++) {
      squares += h[i] * h[i];
      if (i < SIGN_BITS) signs |= +(h[i] < 0) << i;
    }
    if (!(squares > SQUARES.least && squares < SQUARES.most)) return this.scanAll(h);
    const norm = Math.sqrt(squares);
    const shortlist = this.shortlists[signs] ?? this.earnedShortlist(signs);
    const winner = shortlist ? this.sieve.search(h, norm, shortlist) : -1;
    return winner >= 0 ? winner : this.sieve.search(h, norm, this.everyToken);
  }

  /** The plain way. */
  scanAll(h: Float64Array): number {
    const { table, width, count } = this;
    let [best, winner] = [-Infinity, 0];
    for (let id = 0; id < count; id++) {
      let score = 0;
      for (let i = 0; i < width; i++) score += h[i] * table[id * width + i];
      if (score > best) [best, winner] = [score, id];
    }
    return winner;
  }

  private earnedShortlist(signs: number): TokenList | undefined {
    if (this.width > WIDEST_INDEXED || ++this.searches[signs] < SEARCHES_BEFORE_SHORTLIST) return;
    const length = Math.min(this.count, LONGEST_SHORTLIST);
    return (this.shortlists[signs] = this.ranked(length, SIGN_BITS, signs));
  }

  /** The `length` tokens with the highest bounds, given the first `signBits` signs of h. */
  private ranked(length: number, signBits: number, signs: number): TokenList {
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
          i < signBits ? entry * entry * (1 ^ +(entry < 0) ^ ((signs >> i) & 1)) : entry * entry;
      }
      bound[0] = Math.sqrt(squares);
      ranked[id] = boundBits[0] * count + id;
    }
    ranked.sort().reverse();
    const ids = new Int32Array(length);
    for (let rank = 0; rank < length; rank++) ids[rank] = ranked[rank] % count;
    return this.sieve.list(ids, (rank) => {
      if (rank === count) return -Infinity;
      boundBits[0] = ranked[rank] / count;
      return bound[0];
    });
  }
}
