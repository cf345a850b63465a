/** The claims and their verdicts, as prose that JupyterLab and the exported pages both link from. */
import { LabError, unknownChoice } from "../base/errors";
import { CLAIMS, judgeClaims } from "../papers/claims";
import { judge, type Verdict } from "../papers/claims/verdicts";
import type { Estimate } from "../tables/statistics";
import { say } from "./notebook";

const MARKS: Record<Verdict, string> = {
  reproduced: "✓",
  "not reproduced": "✗",
  inconclusive: "?",
};

/** Such as "0.52 (0.41 to 0.63)". */
export function effectText({ mean, low, high }: Estimate): string {
  const shown = (value: number): string => value.toFixed(2).replace("-", "−");
  return low === null || high === null
    ? shown(mean)
    : `${shown(mean)} (${shown(low)} to ${shown(high)})`;
}

/** One claim's finding, effects and verdict. It is always judged on the recorded laptop runs. */
export function showVerdict(id: string): void {
  const claim = CLAIMS.find((each) => each.id === id);
  if (!claim)
    throw new LabError(
      unknownChoice(
        "The claim",
        id,
        CLAIMS.map((each) => each.id),
      ),
    );
  const { verdict, finding, effects, seeds } = judge(claim);
  const lines = [
    `**${MARKS[verdict]} \`${id}\`: ${verdict}** on the recorded laptop runs (${seeds.length} seeds, 95% intervals).`,
    `The paper: *${finding}*`,
    "",
    ...effects.map((effect) => `- ${effect.effect}: **${effectText(effect)}**`),
  ];
  say(lines.map((line) => `> ${line}`).join("\n"));
}

export function showScoreboard(): void {
  const judgements = judgeClaims();
  const counts = Object.keys(MARKS).map(
    (verdict) => `**${judgements.filter((each) => each.verdict === verdict).length}** ${verdict}`,
  );
  const rows = judgements.map(({ id, finding, effects, seeds, verdict, figure }) => {
    const measured = effects.map(
      (effect) => `${effect.effect}: **${effectText(effect).replaceAll(" ", "&nbsp;")}**`,
    );
    return `| [${id}](${figure}) | ${finding} | ${measured.join("<br>")} | ${seeds.length} | ${MARKS[verdict]}&nbsp;**${verdict}** |`;
  });
  say(
    [
      `Of ${judgements.length} claims: ${counts.join(", ")}.`,
      "",
      "| Claim and figure | The paper's finding | Our effect (95% interval) | Seeds | Verdict |",
      "| :-- | :-- | :-- | :-: | :-- |",
      ...rows,
    ].join("\n"),
  );
}
