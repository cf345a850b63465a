import { basename } from "node:path";
import type { Args } from "../config/args";
import { totalSteps } from "../config/stages";
import { withChosenScale } from "../papers/chosen-scale";
import { findCard } from "../papers/find-card";
import { DEFAULT_SCALE, expandCard, type Card, type Job } from "../sweeps/card";
import { parametersOf } from "../training/costs";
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

const WORDS: typeof DATA = {
  letters: (args) => args.word_length,
  N: DATA.N,
  M: DATA.M,
  C: DATA.C,
  K: DATA.K,
};

const STEPS: typeof DATA = {
  "steps × batch": (args) => `${totalSteps(args).toLocaleString("en")} × ${args.batch_size}`,
};

const FROM_SCRATCH: typeof DATA = {
  layers: (args) => args.num_hidden_layers,
  width: (args) => args.hidden_size,
  parameters: (args) =>
    new Intl.NumberFormat("en", { notation: "compact" }).format(parametersOf(args)),
  optimizer: (args) => args.optimizer,
  ...STEPS,
};

function factsOf({ kind, args }: Job): typeof DATA {
  if (kind === "coverage") return { ...DATA, prompts: (args) => args.n_tasks.toLocaleString("en") };
  if (args.pretrained_model === null) return { ...DATA, ...FROM_SCRATCH };
  return {
    model: (args) => basename(args.pretrained_model ?? ""),
    ...(kind !== "attention" && (args.task === "words" ? WORDS : DATA)),
    ...(kind === "training" && {
      tuning: (args: Args) => (args.lora_rank === null ? "full" : `LoRA, rank ${args.lora_rank}`),
      ...STEPS,
    }),
  };
}

/** Shows a card's sizes at one scale beside the paper's. */
export function showScale(source: Card | string, request: { scale?: string } = {}): void {
  const card = findCard(source);
  const { scale = DEFAULT_SCALE } = withChosenScale(card, request);
  const facts = factsOf(expandCard(card, { scale })[0]);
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
