/** Judges a claim by its test, from the recorded results alone. */
import { LabError } from "../../base/errors";
import type { Row } from "../../base/rows";
import { expandCard, type Card } from "../../sweeps/card";
import { recordedRows } from "../../sweeps/sweep";
import { estimate, groupRows, type Estimate } from "../../tables/statistics";

export type Verdict = "reproduced" | "not reproduced" | "inconclusive";

/** An effect below this is too small to count as the papers' finding. */
const SMALLEST_EFFECT = 0.02;

export interface Claim {
  id: string;
  /** The paper's. */
  finding: string;
  card: Card;
  /** The notebook and the heading of the figure. */
  figure: [notebook: string, heading: string];
  /** By description: a number from one seed's rows, positive if the finding holds. */
  effects: Record<string, (rows: Row[]) => number>;
}

export interface Judgement extends Pick<Claim, "id" | "finding"> {
  verdict: Verdict;
  seeds: number[];
  effects: (Estimate & { effect: string })[];
  card: string;
  figure: string;
}

/** Every effect's 95% interval has to lie above 0. One that lies below the smallest effect refutes. */
export function verdictOf(effects: Estimate[]): Verdict {
  if (effects.some(({ high }) => high !== null && high < SMALLEST_EFFECT)) return "not reproduced";
  return effects.every(({ low }) => low !== null && low > 0) ? "reproduced" : "inconclusive";
}

export function judge({
  id,
  finding,
  card,
  figure: [notebook, heading],
  effects: tests,
}: Claim): Judgement {
  const rows = expandCard(card).flatMap((job) => {
    const recorded = recordedRows(job);
    if (recorded) return recorded;
    throw new LabError(
      `${id} needs runs that data/ does not hold. Record them: npx cot-icl sweep ${card.name} --record`,
    );
  });
  const bySeed = groupRows(rows, ["seed"]);
  const effects = Object.entries(tests).map(([effect, measure]) => ({
    effect,
    ...estimate(bySeed.map(measure)),
  }));
  return {
    id,
    verdict: verdictOf(effects),
    seeds: bySeed.map(([{ seed }]) => Number(seed)),
    finding,
    effects,
    card: card.name,
    figure: `${notebook}.ipynb#${heading.replaceAll(" ", "-")}`,
  };
}
