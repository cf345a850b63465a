import type { Args } from "../config/args";
import { hasMarkers } from "../config/tokens";
import type { Part, Reading, Value } from "./reading";

const PERCENTILES = [50, 90, 99];

/** The commonest value, the earliest winning a tie. Nulls have no vote. */
export function majority<T>(votes: (T | null)[]): T | null {
  const counts = new Map<T, number>();
  for (const vote of votes) if (vote !== null) counts.set(vote, (counts.get(vote) ?? 0) + 1);
  let winner: T | null = null;
  for (const [vote, count] of counts)
    if (winner === null || count > counts.get(winner)!) winner = vote;
  return winner;
}

/** Means by name. Each is over the values added to it, never a mean of means. */
export class Means {
  private readonly totals = new Map<string, { sum: number; count: number }>();

  add(name: string, value: number | boolean, weight = 1): void {
    if (!this.totals.has(name)) this.totals.set(name, { sum: 0, count: 0 });
    const total = this.totals.get(name)!;
    total.sum += weight * Number(value);
    total.count += weight;
  }

  values(): Record<string, number> {
    return Object.fromEntries(
      [...this.totals].map(([name, { sum, count }]) => [name, sum / count]),
    );
  }
}

/** The metrics of one condition, gathered question by question. */
export class Tally {
  private readonly means = new Means();
  private readonly lengthCounts: number[] = [];
  private replies = 0;

  constructor(private readonly args: Args) {}

  /** Returns the answer that the samples vote for. */
  add(chain: Value[], samples: Reading[]): Value | null {
    const voted = majority(samples.map(({ answer }) => answer?.value ?? null));
    this.means.add("accuracy", voted === chain[chain.length - 1]);
    for (const reading of samples) this.addReply(chain, reading);
    return voted;
  }

  metrics(): Record<string, number> {
    const lengths = hasMarkers(this.args)
      ? PERCENTILES.map((rank) => [`length_p${rank}`, this.percentile(rank)])
      : [];
    return { ...this.means.values(), ...Object.fromEntries(lengths) };
  }

  private addReply(chain: Value[], { steps, answer, length }: Reading): void {
    const { means } = this;
    const last = chain.length - 1;
    const isRight = (part: Part | null | undefined, position: number): boolean =>
      part?.value === chain[position];
    const score = (part: Part | null | undefined, position: number): void => {
      means.add(`accuracy_at_${position + 1}`, isRight(part, position));
      if (part?.losses) means.add(`loss_at_${position + 1}`, part.losses[position]);
    };

    if (hasMarkers(this.args)) {
      means.add("format_accuracy", answer !== null);
      means.add("steps_written", steps.length);
      this.lengthCounts[length] = (this.lengthCounts[length] ?? 0) + 1;
      this.replies++;
    }
    const hasSteps = this.args.enable_cot && last > 0;
    if (hasSteps)
      for (let position = 0; position < last; position++) score(steps[position], position);
    score(answer, last);
    if (!hasSteps) return;

    const areStepsRight = steps.length === last && steps.every(isRight);
    const isAnswerRight = isRight(answer, last);
    means.add("right_steps_right_answer", areStepsRight && isAnswerRight);
    means.add("right_steps_wrong_answer", areStepsRight && !isAnswerRight);
    means.add("wrong_steps_right_answer", !areStepsRight && isAnswerRight);
    means.add("wrong_steps_wrong_answer", !areStepsRight && !isAnswerRight);
  }

  /** The shortest length that `rank` percent of the replies do not exceed. */
  private percentile(rank: number): number {
    let seen = 0;
    return this.lengthCounts.findIndex(
      (count = 0) => (seen += count) >= (rank / 100) * this.replies,
    );
  }
}
