import { parameterCount } from "../models/architecture";
import type { Args } from "../config/args";
import { expandCard, type Card } from "../experiments/card";
import { findCard } from "../experiments/card-source";
import { architectureOf } from "../models/families";
import { totalSteps } from "../training/trainer";
import { showTable } from "./table";

const DATA: Record<string, (args: Args) => unknown> = {
  V: (args) => args.vocab_size,
  d: (args) => args.n_dims,
  N: (args) => args.n_inputs,
  M: (args) => args.n_parents,
  C: (args) => args.chain_length,
  K: (args) => args.n_examples,
  pool: (args) => args.num_unique_H ?? "endless",
};

const TRAINING: typeof DATA = {
  layers: (args) => args.num_hidden_layers,
  width: (args) => args.hidden_size,
  parameters: (args) =>
    new Intl.NumberFormat("en", { notation: "compact" }).format(
      parameterCount(architectureOf(args)),
    ),
  optimizer: (args) => args.optimizer,
  "steps × batch": (args) => `${totalSteps(args).toLocaleString("en")} × ${args.batch_size}`,
};

/** Shows a card's sizes at one scale beside the paper's. */
export function showScale(
  source: Card | string,
  { scale = "laptop" }: { scale?: string } = {},
): void {
  const card = findCard(source);
  const facts =
    card.kind === "coverage"
      ? { ...DATA, prompts: (args: Args) => args.n_tasks.toLocaleString("en") }
      : { ...DATA, ...TRAINING };
  const rows = [...new Set([scale, "paper"])].map((name) => {
    const jobs = expandCard(card, { scale: name });
    const cells = Object.entries(facts).map(([fact, of]) => {
      const values = [...new Set(jobs.map(({ args }) => [of(args)].flat().join(" or ")))];
      return [
        fact,
        values.length > 3 ? `${values[0]} to ${values[values.length - 1]}` : values.join(", "),
      ];
    });
    return { scale: name, ...Object.fromEntries(cells), runs: jobs.length };
  });
  showTable(rows, { caption: `The card "${card.name}"` });
}
