/** What generation guesses that a reply will go on with, and how far ahead that is worth reading. */

/** Past this many tokens a row, the fixed cost of a pass is too small a part to be worth the risk. */
const WIDEST = 10;

/** The rest of the forced tokens, then of the guess that is most like the reply, if half of it has held. */
export function guessAfter(reply: number[], forced: number[], guesses: number[][] = []): number[] {
  const known = reply.length < forced.length ? forced : reply;
  let [closest, most] = [known, (known.length - 1) / 2];
  for (const guess of guesses) {
    const agreeing = known.reduce((count, token, i) => count + Number(token === guess[i]), 0);
    if (agreeing > most) [closest, most] = [guess, agreeing];
  }
  // Nothing is predicted from a reply's last token.
  return known.slice(reply.length).concat(closest.slice(known.length, -1));
}

/** How well guesses have held so far. A wrong one wastes the work on every token after it. */
export class GuessRecord {
  private held = WIDEST;
  private misses = 1;

  /** Takes the rows of a pass: the tokens that each read, and how many after the first were right. */
  add(rows: { tokens: number[]; held: number }[]): void {
    for (const { tokens, held } of rows) {
      this.misses += Number(held < tokens.length - 1);
      this.held += held;
    }
  }

  /** Rows are padded to one width, so a few long guesses do not get to set it. */
  usefulWidth(rows: { tokens: number[] }[]): number {
    const widths = rows.map(({ tokens }) => tokens.length).sort((a, b) => b - a);
    const reach = 2 + Math.round(this.held / this.misses);
    return Math.min(WIDEST, reach, widths[Math.floor(rows.length / 4)]);
  }
}
