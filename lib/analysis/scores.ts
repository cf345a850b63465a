/** What the analyses measure, and their means. */
import { mean, sum } from "simple-statistics";
import type { Row } from "../base/rows";
import { Means } from "../evaluation/tally";
import { nextToken } from "../models/replies";
import type { Target } from "./prompts";

/** Means by group: rows that agree in their labels are averaged. */
export class Averages {
  private readonly groups = new Map<string, { labels: Row; means: Means }>();

  add(labels: Row, values: Record<string, number | boolean>): void {
    const key = JSON.stringify(labels);
    if (!this.groups.has(key)) this.groups.set(key, { labels, means: new Means() });
    for (const [name, value] of Object.entries(values))
      this.groups.get(key)!.means.add(name, value);
  }

  rows(): Row[] {
    return [...this.groups.values()].map(({ labels, means }) => ({ ...labels, ...means.values() }));
  }
}

/** How well logits predict a token. */
export function scoreOf(logits: Float32Array, token: number): { accuracy: boolean; loss: number } {
  const { best, losses } = nextToken(logits, [token]);
  return { accuracy: best === token, loss: losses[0] };
}

/** The share of true parents among the M best-scored candidates. Candidates that tie share their places. */
export function precisionOf(
  { parents, candidates }: Target,
  scores: number[],
): { precision: number; chance: number } {
  const size = Math.min(parents.length, candidates.length);
  const isParent = candidates.map(({ node }) => Number(parents.includes(node)));
  const hits = scores.map((score, i) => {
    const better = scores.filter((other) => other > score).length;
    const tied = scores.filter((other) => other === score).length;
    return isParent[i] * Math.min(1, Math.max(0, (size - better) / tied));
  });
  return { precision: sum(hits) / size, chance: mean(isParent) };
}
