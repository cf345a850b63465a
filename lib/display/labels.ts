/** How columns and values read in a figure or a table. */
import type { Cell } from "../base/rows";
import { valueLabel } from "../tables/format";

const LABELS = new Map([
  ["accuracy_drop", "Accuracy lost"],
  ["alpha", "α"],
  ["blind", "Blind ceiling"],
  ["dags", "DAGs"],
  ["kl", "KL divergence, nats"],
  ["loss_increase", "Loss gained, nats"],
  ["lr", "Learning rate"],
  ["mode", "Reply"],
  ["position", "Position in the chain"],
  ["precision_chance", "Chance"],
  ["recovered", "Share recovered"],
  ["similarity_chance", "Chance"],
  ["chain_length", "Chain length C"],
  ["cot_example_prob", "CoT probability"],
  ["coverage", "TokenCoverage"],
  ["dropped", "Chains dropped"],
  ["eval_chain_length", "Chain length C in evaluation"],
  ["eval_loss", "Evaluation loss"],
  ["H_num_layers", "Processor layers l"],
  ["n_dims", "Embedding width d"],
  ["n_examples", "Examples K"],
  ["n_inputs", "Inputs N"],
  ["n_parents", "Parents M"],
  ["n_tasks", "Prompts"],
  ["num_hidden_layers", "Layers"],
  ["num_unique_H", "Processor pool"],
  ["pretrained_model", "Model"],
  ["prompt_strategy", "Prompts"],
  ["share_attended", "Share of tokens with 90% of attention"],
  ["step", "Training step"],
  ["train_loss", "Training loss"],
  ["vocab_size", "Vocabulary V"],
]);

export function columnLabel(column: string): string {
  const words = column.replaceAll("_", " ").replace(/\bcot\b/g, "CoT");
  return LABELS.get(column) ?? words.replace(/^./, (first) => first.toUpperCase());
}

const VALUE_WORDS: Record<string, Record<string, string>> = {
  answer: { right_answer: "Right", wrong_answer: "Wrong" },
  prompt_strategy: {
    cot: "CoT",
    standard: "Standard",
    cot_special_token: "CoT, with markers",
    standard_special_token: "Standard, with markers",
    hybrid_special_token: "Hybrid",
  },
  mode: { free: "Free", think: "Forced to think", answer: "Forced to answer" },
  activation: { leaky_relu: "Leaky ReLU", relu: "ReLU", silu: "SiLU", identity: "Identity" },
  split: { train: "Training", eval: "Evaluation" },
  num_unique_H: { null: "endless" },
};

/** A value as a legend, a heading or an axis says it. */
export function valueWords(column: string | undefined, value: Cell): string {
  const words = Object.hasOwn(VALUE_WORDS, String(column)) ? VALUE_WORDS[column!] : {};
  return Object.hasOwn(words, String(value)) ? words[String(value)] : valueLabel(value);
}

/** A name speaks for itself; a number needs its column. */
export function caption(column: string, value: Cell): string {
  const words = valueWords(column, value);
  return typeof value === "string" ? words : `${columnLabel(column)} = ${words}`;
}
