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

/**
 * Finds `argmax_v ⟨h, E[v]⟩` exactly, the lowest id winning a tie.
 *
 * Given the signs of h, a token scores at most ‖h‖ times the norm of those of its entries that agree
 * in sign. Tokens are tried in falling order of that bound until none left can win, which at the
 * default settings is after about a tenth of them.
 */
export class NearestToken {
  private readonly shortlists: (Shortlist | undefined)[] = new Array(2 ** SIGN_BITS).fill(
    undefined,
  );

  constructor(
    private readonly table: Float64Array,
    private readonly width: number,
    private readonly count: number,
  ) {}

  find(h: Float64Array): number {
    if (this.count < SMALLEST_INDEXED) return this.scanAll(h);
    let signs = 0;
    let squares = 0;
    for (let i = 0; i < h.length; i++) {
      squares += h[i] * h[i];
      if (i < SIGN_BITS) signs |= Number(h[i] < 0) << i;
    }
    if (squares === 0) return this.scanAll(h);

    const { ids, bounds } = (this.shortlists[signs] ??= this.shortlist(signs));
    const reach = Math.sqrt(squares) * SLACK;
    let best = -Infinity;
    let winner = 0;
    for (let rank = 0; bounds[rank] * reach >= best; rank++) {
      if (rank === ids.length) return this.scanAll(h);
      const id = ids[rank];
      const score = this.score(h, id);
      if (score > best || (score === best && id < winner)) {
        best = score;
        winner = id;
      }
    }
    return winner;
  }

  score(h: Float64Array, id: number): number {
    const { table, width } = this;
    let sum = 0;
    for (let i = 0; i < width; i++) sum += h[i] * table[id * width + i];
    return sum;
  }

  scanAll(h: Float64Array): number {
    let best = -Infinity;
    let winner = 0;
    for (let id = 0; id < this.count; id++) {
      const score = this.score(h, id);
      if (score > best) {
        best = score;
        winner = id;
      }
    }
    return winner;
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
        if (i >= SIGN_BITS || Number(entry < 0) === ((signs >> i) & 1)) squares += entry * entry;
      }
      bound[0] = Math.sqrt(squares);
      ranked[id] = boundBits[0] * count + id;
    }
    ranked.sort().reverse();

    const length = Math.min(count, LONGEST_SHORTLIST);
    const ids = new Int32Array(length);
    const bits = new Uint32Array(length + 1);
    for (let rank = 0; rank < Math.min(count, length + 1); rank++) {
      bits[rank] = ranked[rank] / count;
      ids[rank] = ranked[rank] % count;
    }
    return { ids, bounds: new Float32Array(bits.buffer) };
  }
}
