/** Judges a claim by its test, from the recorded results alone. */
import { LabError } from "../../base/errors";
import type { Row } from "../../base/rows";
import { expandCard, type Card } from "../../sweeps/card";
import { lookUpNow, type Finding } from "../../sweeps/lookup";
import { groupRows } from "../../tables/rows";
import { estimate, type Estimate } from "../../tables/statistics";

export type Verdict = "reproduced" | "not reproduced" | "inconclusive";

/** An effect below this is too small to count as the papers' finding. */
const SMALLEST_EFFECT = 0.02;

const UNMEASURED = { mean: null, low: null, high: null, n: 0 };
export type Effect = Estimate | typeof UNMEASURED;

export interface Claim {
  id: string;
  /** The paper's. */
  finding: string;
  card: Card;
  /** The notebook and the heading of the figure. */
  figure: [notebook: string, heading: string];
  /** By description: a number from one seed's rows, positive if the finding holds, and NaN if the rows cannot say. */
  effects: Record<string, (rows: Row[]) => number>;
}

export interface Judgement extends Pick<Claim, "id" | "finding"> {
  verdict: Verdict;
  seeds: number[];
  effects: (Effect & { effect: string })[];
  card: string;
  figure: string;
}

/** Every effect's 95% interval has to lie above 0. One that lies below the smallest effect refutes. */
export function verdictOf(effects: Effect[]): Verdict {
  if (effects.some(({ high }) => high !== null && high < SMALLEST_EFFECT)) return "not reproduced";
  return effects.every(({ low }) => low !== null && low > 0) ? "reproduced" : "inconclusive";
}

/** The recorded rows of these claims' cards, by card. One look-up serves them all. */
function recordedOf(claims: Claim[]): Map<Card, Row[]> {
  const cards = [...new Set(claims.map(({ card }) => card))];
  const jobs = cards.map((card) => expandCard(card));
  const findings = lookUpNow(jobs.flat()).values();
  const rowsOf = ({ name }: Card, { status, rows, isRecordOutdated }: Finding): Row[] => {
    if (status === "recorded") return rows!;
    const fault = isRecordOutdated
      ? `An edit has changed what the recorded runs of ${name} compute`
      : `data/ lacks runs of ${name}`;
    throw new LabError(`${fault}. Record them: npx cot-icl sweep ${name} --record`);
  };
  return new Map(
    cards.map((card, i) => [card, jobs[i].flatMap(() => rowsOf(card, findings.next().value!))]),
  );
}

export function judgeRecorded(claims: Claim[]): Judgement[] {
  const rows = recordedOf(claims);
  return claims.map((claim) => judge(claim, rows.get(claim.card)!));
}

export function judge(
  { id, finding, card, figure: [notebook, heading], effects: tests }: Claim,
  rows: Row[],
): Judgement {
  const bySeed = groupRows(rows, ["seed"]);
  const effects = Object.entries(tests).map(([effect, measure]) => {
    const values = bySeed.map(measure);
    return { effect, ...(values.some(Number.isNaN) ? UNMEASURED : estimate(values)) };
  });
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
