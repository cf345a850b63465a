/** The claims and their verdicts, as prose that JupyterLab and the exported pages both link from. */
import { LabError, unknownChoice } from "../base/errors";
import { withChosenScale } from "../papers/chosen-scale";
import { CLAIMS, judgeClaims } from "../papers/claims";
import { judgeRecorded, type Verdict } from "../papers/claims/verdicts";
import { DEFAULT_SCALE } from "../sweeps/card";
import { slug } from "./html";
import { say } from "./notebook";
import { effectText } from "./sentences";

const MARKS: Record<Verdict, string> = {
  reproduced: "✓",
  "not reproduced": "✗",
  inconclusive: "?",
};

/** One claim's finding, effects and verdict, which speak of the recorded laptop runs alone. */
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
  const { scale = DEFAULT_SCALE, retrain } = withChosenScale<{ scale?: string; retrain?: boolean }>(
    claim.card,
    {},
  );
  if (scale !== DEFAULT_SCALE || retrain)
    return say(
      `> \`${id}\` has no verdict here: verdicts are on the recorded laptop runs, and these are others.`,
    );
  const [{ verdict, finding, effects, seeds }] = judgeRecorded([claim]);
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
    // JupyterLab finds a cell by its id even in a notebook that it has yet to draw, and a heading not.
    const [notebook, heading] = figure.split("#");
    const link = `${notebook}#cell-id=${slug(heading)}`;
    return `| ${MARKS[verdict]}&nbsp;**${verdict}**<br>[${id}](${link})<br>${seeds.length} seeds | *${finding}*<br>${measured.join("<br>")} |`;
  });
  say(
    [
      `Of ${judgements.length} claims: ${counts.join(", ")}.`,
      "",
      "| Verdict and figure | The paper's finding, and our effects with their 95% intervals |",
      "| :-- | :-- |",
      ...rows,
    ].join("\n"),
  );
}
