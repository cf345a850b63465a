/** The claims and their verdicts, as prose that JupyterLab and the exported pages both link from. */
import { LabError, unknownChoice } from "../base/errors";
import { withChosenScale } from "../papers/chosen-scale";
import { CLAIMS, judgeClaims } from "../papers/claims";
import { judgeRecorded, type Effect, type Verdict } from "../papers/claims/verdicts";
import { DEFAULT_SCALE } from "../sweeps/card";
import { checkUnmixed } from "../tables/conditions";
import { toRows, type Table } from "../tables/frames";
import { checkColumns, selected, type Filter } from "../tables/rows";
import { estimate, perSeed, withValue, type Averaging } from "../tables/statistics";
import { slug } from "./html";
import { say } from "./notebook";

const MARKS: Record<Verdict, string> = {
  reproduced: "✓",
  "not reproduced": "✗",
  inconclusive: "?",
};

/** Such as "0.52 (0.41 to 0.63)". */
export function effectText({ mean, low, high }: Effect, digits = 2): string {
  if (mean === null) return "not measured in these runs";
  const format = new Intl.NumberFormat("en", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    signDisplay: "negative",
  });
  const shown = (value: number): string => format.format(value).replace("-", "−");
  return low === null || high === null
    ? shown(mean)
    : `${shown(mean)} (${shown(low)} to ${shown(high)})`;
}

export interface MeanTextOptions extends Averaging {
  /** Default: accuracy. */
  value?: string;
  digits?: number;
}

/** For a sentence: the mean across seeds of the rows that pass the filter, with its 95% interval. */
export function meanText(
  table: Table,
  filter: Filter = {},
  { value = "accuracy", digits, over }: MeanTextOptions = {},
): string {
  const rows = withValue(selected(toRows(table), filter), value);
  checkColumns(toRows(table), [value]);
  if (rows.length === 0) return "unknown";
  checkUnmixed([rows], value, over, "Add it to the filter");
  return effectText(estimate([...perSeed(rows, value).values()]), digits);
}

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
