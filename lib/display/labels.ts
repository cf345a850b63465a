/** How columns and values read in a figure or a table. */
import type { Cell } from "../base/rows";

const LABELS = new Map([
  ["alpha", "α"],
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

/** Stored JSON spells infinity as text. */
export function revived(value: Cell | undefined): Cell {
  return value === "Infinity" ? Infinity : (value ?? null);
}

export function valueLabel(cell: Cell | undefined): string {
  const value = revived(cell);
  if (typeof value !== "number") return String(value ?? "none");
  return String(rounded(value, 6)).replace("Infinity", "∞");
}

/** Few digits keep outputs small, and equal on machines whose last bits differ. */
export function rounded(value: number, digits = 4): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(digits));
}
