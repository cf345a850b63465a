import type { Args } from "../config/args";
import type { Reply } from "../models/generation";
import { answerOf, type Question } from "./questions";
import { majority, replyReader, type Reading } from "./replies";

const PERCENTILES = [50, 90, 99];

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
  private readonly read: (reply: number[]) => Reading;

  constructor(private readonly args: Args) {
    this.read = replyReader(args);
  }

  /** Returns the answer that the samples vote for. */
  add({ query }: Question, samples: Reply[]): number | null {
    const readings = samples.map(({ tokens }) => this.read(tokens));
    const answer = majority(
      readings.map(({ answerAt }, i) => (answerAt === null ? null : samples[i].tokens[answerAt])),
    );
    this.means.add("accuracy", answer === answerOf(query));
    samples.forEach((reply, i) => this.addReply(query.chain_tokens, reply, readings[i]));
    return answer;
  }

  metrics(): Record<string, number> {
    const lengths = this.args.enable_special_tokens
      ? PERCENTILES.map((rank) => [`length_p${rank}`, this.percentile(rank)])
      : [];
    return { ...this.means.values(), ...Object.fromEntries(lengths) };
  }

  private addReply(
    chain: number[],
    { tokens, losses }: Reply,
    { answerAt, stepsAt }: Reading,
  ): void {
    const { means } = this;
    const last = chain.length - 1;
    const isRight = (position: number, at?: number | null): boolean =>
      at != null && tokens[at] === chain[position];
    const score = (position: number, at?: number | null): void => {
      means.add(`accuracy_at_${position + 1}`, isRight(position, at));
      if (at != null) means.add(`loss_at_${position + 1}`, losses[at][position]);
    };

    if (this.args.enable_special_tokens) {
      means.add("format_accuracy", answerAt !== null);
      means.add("steps_written", stepsAt.length);
      this.lengthCounts[tokens.length] = (this.lengthCounts[tokens.length] ?? 0) + 1;
      this.replies++;
    }
    const hasSteps = this.args.enable_cot && last > 0;
    if (hasSteps)
      for (let position = 0; position < last; position++) score(position, stepsAt[position]);
    score(last, answerAt);
    if (!hasSteps) return;

    const areStepsRight =
      stepsAt.length === last && stepsAt.every((at, position) => isRight(position, at));
    const isAnswerRight = isRight(last, answerAt);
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
