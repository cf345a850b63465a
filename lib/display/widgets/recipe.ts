import { mean } from "simple-statistics";
import { range } from "../../base/collections";
import { TokenizedDataset } from "../../prompts/tokenized-dataset";
import { valueLabel } from "../../tables/format";
import { GREY, ROLE_COLORS, tint } from "../palette";
import { element, picture, text } from "./drawing";
import type { Widget } from "./widget";

const [PROMPTS, EXAMPLES] = [160, 40];
const [BAR, HEIGHT, TOP] = [2, 150, 30];
const WIDTH = PROMPTS * BAR;

export type RecipeState = { alpha: number };

interface Prompt {
  probability: number;
  /** The share of its examples that show their chains. */
  share: number;
}

/** A bar for each prompt, under a line at the height of `expected`. */
function panel(
  left: number,
  title: string,
  axis: string,
  prompts: Prompt[],
  expected: number[],
): string {
  const y = (share: number): number => Math.round(10 * (TOP + HEIGHT * (1 - share))) / 10;
  const bars = prompts.map(({ share }) => `V${y(share)}h${BAR}`);
  const line = expected.map((value, i) => `${left + BAR * (i + 0.5)},${y(value)}`);
  const outline = `M${left} ${y(0)}${bars.join("")}V${y(0)}z`;
  return [
    text(left + WIDTH / 2, 18, title, { "font-weight": "bold" }),
    element("rect", { x: left, y: TOP, width: WIDTH, height: HEIGHT, fill: tint(GREY, 0.15) }),
    element("path", { d: outline, fill: tint(ROLE_COLORS.thought, 0.8) }),
    element("polyline", {
      points: line.join(" "),
      fill: "none",
      stroke: "currentColor",
      "stroke-width": 1.5,
    }),
    ...[0, 0.5, 1].map((tick) =>
      text(left - 5, y(tick) + 4, String(tick), { "text-anchor": "end" }),
    ),
    text(left, y(0) + 17, "0"),
    text(left + WIDTH, y(0) + 17, String(PROMPTS - 1)),
    text(left + WIDTH / 2, y(0) + 20, axis),
  ].join("");
}

function percent(prompts: Prompt[]): string {
  return `${(100 * mean(prompts.map(({ share }) => share))).toFixed(1)}%`;
}

export const recipeWidget: Widget<RecipeState> = {
  controls: {
    alpha: { label: "α", values: [0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 8, Infinity], initial: 2 },
  },

  render({ alpha }) {
    const { mixture } = new TokenizedDataset({
      n_tasks: PROMPTS,
      prompt_strategy: "hybrid_special_token",
      cot_example_prob_recipe_info: { type: "power_law", alpha },
    });
    const shuffled = range(PROMPTS).map((index) => ({
      probability: mixture.probability(index),
      share: mean(mixture.coins(index, EXAMPLES).map(Number)),
    }));
    // The power law only rises, so sorting undoes the shuffle.
    const built = shuffled.toSorted((a, b) => a.probability - b.probability);
    const limit = 1 / (alpha + 1);
    const [early, late] = [shuffled.slice(0, PROMPTS / 2), shuffled.slice(PROMPTS / 2)];

    const power = built.map(({ probability }) => probability);
    const drawing = picture(
      "The CoT share of each prompt, as built and after the shuffle",
      770,
      208,
      [
        text(-TOP - HEIGHT / 2, 14, "CoT share of a prompt", { transform: "rotate(-90)" }),
        panel(52, `Built: the line is (i / n)^${valueLabel(alpha)}`, "Prompt i", built, power),
        panel(
          430,
          "Shuffled: the line is 1/(α+1)",
          "Order of training",
          shuffled,
          shuffled.map(() => limit),
        ),
      ],
    );
    return (
      `${drawing}<p>Of the ${EXAMPLES} examples in each of ${PROMPTS} prompts, <b>${percent(shuffled)}</b> ` +
      `show their chain; 1/(α+1) is <b>${(100 * limit).toFixed(1)}%</b>. ` +
      `First half of training: ${percent(early)}. Second half: ${percent(late)}.</p>`
    );
  },
};
