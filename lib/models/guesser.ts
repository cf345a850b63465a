/**
 * Guessing ahead. A pass reads each row's newest token and a guess at the next few. Attention is causal,
 * so the model chooses each token without seeing the guess for it, and whatever follows a wrong guess
 * is thrown away. Guesses thus save passes and change no reply.
 */
import type { Writer } from "./replies";

/** Past this many tokens a row, the fixed cost of a pass is too small a part to be worth the risk. */
const WIDEST = 10;

export class Guesser {
  private held = WIDEST;
  private misses = 1;

  constructor(private readonly isOn: boolean) {}

  /** The rest of the forced tokens, then of the guess that is most like the reply, if half of it has held. */
  after({
    reply: { tokens: reply },
    branch: { forced = [] },
    request: { guesses = [] },
  }: Writer): number[] {
    if (!this.isOn) return [];
    const known = reply.length < forced.length ? forced : reply;
    let [closest, most] = [known, (known.length - 1) / 2];
    for (const guess of guesses) {
      const agreeing = known.reduce((count, token, i) => count + Number(token === guess[i]), 0);
      if (agreeing > most) [closest, most] = [guess, agreeing];
    }
    // Nothing is predicted from a reply's last token.
    return known.slice(reply.length).concat(closest.slice(known.length, -1));
  }

  /** A wrong guess wastes the work on every token after it, so misses shorten later guesses. */
  note(held: number, guessed: number): void {
    this.misses += Number(held < guessed);
    this.held += held;
  }

  /** Rows are padded to one width, so a few long guesses do not get to set it. */
  trim(rows: { tokens: number[] }[]): void {
    const widths = rows.map(({ tokens }) => tokens.length).sort((a, b) => b - a);
    const reach = 2 + Math.round(this.held / this.misses);
    const width = Math.min(WIDEST, reach, widths[Math.floor(rows.length / 4)]);
    for (const { tokens } of rows) tokens.splice(width);
  }
}
