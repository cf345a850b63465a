/** One chain token, computed in full view. The world is tiny so that every number fits. */
import { ACTIVATIONS, type Activation } from "../../config/schema";
import { activate } from "../../generators/processors";
import { TokenizedDataset } from "../../prompts/tokenized-dataset";
import { GREY, PALETTE, ROLE_COLORS, tint } from "../palette";
import { dagPicture, nodesOf } from "./dag-picture";
import { element, picture, text } from "./drawing";
import { PROMPT_CONTROL, SIZES, wholeNumbers, type Widget } from "./widget";

const WORLD = { vocab_size: 12, n_dims: 4 };
const STAGES = ["E", "H", "mean", "σ", "argmax"] as const;
const [CELL_WIDTH, CELL_HEIGHT, TOP] = [38, 26, 48];
const [POSITIVE, NEGATIVE] = [PALETTE[7], PALETTE[1]];

export type ChainTokenState = {
  position: number;
  prompt: number;
  activation: Activation;
  stage: (typeof STAGES)[number];
};

/** Vectors side by side, each a column of shaded numbers. */
function block(left: number, heading: string, vectors: number[][], names: string[] = []): string {
  const cells = vectors.flatMap((vector, column) =>
    vector.map((value, row) => {
      const [x, y] = [left + column * CELL_WIDTH, TOP + row * CELL_HEIGHT];
      const fill = tint(value < 0 ? NEGATIVE : POSITIVE, Math.min(0.06 + Math.abs(value) / 4, 0.7));
      return (
        element("rect", { x, y, width: CELL_WIDTH - 2, height: CELL_HEIGHT - 2, fill }) +
        text(x + CELL_WIDTH / 2 - 1, y + 16, value.toFixed(2), { "font-size": 11 })
      );
    }),
  );
  return [
    text(left + (vectors.length * CELL_WIDTH) / 2, 20, heading, { "font-weight": "bold" }),
    ...names.map((name, column) => text(left + (column + 0.5) * CELL_WIDTH, TOP - 7, name)),
    ...cells,
  ].join("");
}

function scoreBars(left: number, scores: number[], winner: number, color: string): string {
  const [step, reach] = [17, 2 * CELL_HEIGHT];
  const largest = Math.max(...scores.map(Math.abs)) || 1;
  const bars = scores.map((score, token) => {
    const height = Math.max((reach * Math.abs(score)) / largest, 1);
    const [x, y] = [left + token * step, TOP + reach - (score > 0 ? height : 0)];
    const fill = token === winner ? color : tint(GREY, 0.5);
    const weight = token === winner ? "bold" : "normal";
    return (
      element("rect", { x, y, width: step - 3, height, fill }) +
      text(x + 7, TOP - 7, String(token), { "font-size": 11, "font-weight": weight })
    );
  });
  const heading = text(left + (scores.length * step) / 2, 20, "⟨h, E[v]⟩ for each token v", {
    "font-weight": "bold",
  });
  return heading + bars.join("");
}

function arrow(x: number): string {
  return text(x, TOP + 2 * CELL_HEIGHT + 3, "→");
}

export const chainTokenWidget: Widget<ChainTokenState> = {
  controls: {
    position: wholeNumbers("Chain token", 1, SIZES.chain_length, 1),
    prompt: PROMPT_CONTROL,
    activation: { label: "σ", values: ACTIVATIONS, initial: "leaky_relu" },
    stage: { label: "Up to", values: STAGES, initial: "argmax" },
  },

  render({ position, prompt, activation, stage }) {
    const dataset = new TokenizedDataset({ ...WORLD, ...SIZES, activation, n_examples: 1 });
    const { world } = dataset;
    const { adj_list, processors, examples } = dataset.task(prompt);
    const tokens = [...examples[0].input_tokens, ...examples[0].chain_tokens];
    const nodes = nodesOf(adj_list, tokens.length);
    const [parents, processor] = [adj_list[position - 1], processors[position - 1]];
    const child = SIZES.n_inputs + position - 1;

    const embedded = parents.map((parent) => world.rule.embedding(tokens[parent]));
    const processed = embedded.map((vector) => Array.from(processor.apply(vector)));
    const mean = world.rule.mean(processor, parents, tokens).slice();
    const h = mean.slice();
    activate(activation, h);
    const scores = world
      .embeddings()
      .map((row) => row.reduce((sum, entry, i) => sum + h[i] * entry, 0));
    const [weights] = world.weights(processor);
    const weightColumns = weights.map((_, column) => weights.map((row) => row[column]));

    const names = parents.map((parent) => nodes[parent].name);
    const known = parents.map((parent, i) => `${names[i]} = ${tokens[parent]}`);
    const steps = [
      {
        drawing: block(
          0,
          "E[parent]",
          embedded.map((vector) => [...vector]),
          names,
        ),
        words: `Look up the embeddings of the parents, ${known.join(" and ")}.`,
      },
      {
        drawing:
          arrow(90) +
          block(106, `Processor H${position}`, weightColumns) +
          arrow(272) +
          block(288, "H(E[parent])", processed, names),
        words: "Multiply each by the matrix of this chain position's processor.",
      },
      { drawing: arrow(378) + block(394, "mean", [[...mean]]), words: "Average over the parents." },
      {
        drawing: arrow(446) + block(462, "h", [[...h]]),
        words: `Apply σ, here ${activation}, to get h.`,
      },
      {
        drawing: arrow(514) + scoreBars(532, scores, tokens[child], ROLE_COLORS[nodes[child].role]),
        words: `Take the token whose embedding has the largest product with h: <b>${nodes[child].name} = ${tokens[child]}</b>.`,
      },
    ];
    const reached = STAGES.indexOf(stage);
    const isKnown = (node: number): boolean =>
      node < child || (node === child && stage === "argmax");
    const captions = tokens.map((token, node) => (isKnown(node) ? String(token) : "?"));
    const drawings = steps.map(({ drawing }, i) =>
      element("g", { opacity: i <= reached ? 1 : 0.1 }, drawing),
    );
    const list = steps.slice(0, reached + 1).map(({ words }) => `<li>${words}</li>`);
    return (
      dagPicture(adj_list, captions, position - 1) +
      picture("The vectors from the parents' embeddings to the scores", 740, 160, drawings) +
      `<ol>${list.join("")}</ol>`
    );
  },
};
