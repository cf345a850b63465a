import { closest, distance } from "fastest-levenshtein";
import type { z } from "zod";

/** A problem that the user can fix. It is shown as its message alone, without a stack trace. */
export class LabError extends Error {
  override name = "LabError";

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `${this.name}: ${this.message}`;
  }
}

export function forgottenAwait(): LabError {
  return new LabError("This is a promise, not its result. Put await before the call that made it.");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A value as a message quotes it: on one line, and cut short if long. */
export function quote(value: unknown): string {
  const isExotic = typeof value === "number" || typeof value === "bigint";
  const text = isExotic
    ? String(value)
    : isTooDeep(value)
      ? "endless"
      : (JSON.stringify(value) ?? "missing");
  return text.length > 60 ? `${text.slice(0, 57)}...` : text;
}

const DEEPEST = 32;

/** Whether a value contains itself, or is nested so deeply that reading it could overflow the stack. */
export function isTooDeep(value: unknown): boolean {
  let level = new Set([value]);
  for (let depth = 0; level.size > 0; depth++) {
    if (depth > DEEPEST) return true;
    const inner = [...level].flatMap((each) => Object.values(Object(each)));
    level = new Set(inner.filter((each) => typeof each === "object" && each !== null));
  }
  return false;
}

export function checkNesting(value: unknown, what: string): void {
  if (isTooDeep(value))
    throw new LabError(
      `${what} holds a value that contains itself, or is nested over ${DEEPEST} deep.`,
    );
}

/** Names that settings and options have in other libraries. */
const NAMES_ELSEWHERE: Record<string, string> = {
  learning_rate: "lr",
  epochs: "num_epochs",
  num_train_epochs: "num_epochs",
  per_device_train_batch_size: "batch_size",
  optim: "optimizer",
  grad_clip: "max_grad_norm",
  logging_steps: "log_every_n_steps",
  eval_steps: "eval_every_n_steps",
  eval_interval: "eval_every_n_steps",
  save_steps: "checkpoint_every_n_steps",
  save_total_limit: "keep_checkpoints",
  output_dir: "output_base_dir",
  steps: "n_tasks",
  max_steps: "n_tasks",
  max_iters: "n_tasks",
  n_layer: "num_hidden_layers",
  n_layers: "num_hidden_layers",
  num_layers: "num_hidden_layers",
  n_head: "num_attention_heads",
  n_heads: "num_attention_heads",
  num_heads: "num_attention_heads",
  n_embd: "hidden_size",
  d_model: "hidden_size",
  d_mlp: "intermediate_size",
  d_head: "head_dim",
  d_vocab: "vocab_size",
  max_new_tokens: "max_pred_tokens",
  model_name_or_path: "pretrained_model",
  gradient_checkpointing: "recompute_activations",
  lora_r: "lora_rank",
  hue: "color",
  facet_col: "panel",
  facet_row: "row",
};

/** A sentence naming the nearest known word, or nothing if none is near. */
export function didYouMean(word: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const lower = word.toLowerCase();
  if (known.includes(NAMES_ELSEWHERE[lower])) return ` Did you mean "${NAMES_ELSEWHERE[lower]}"?`;
  const nearest = closest(lower, [...known]);
  const isNear = distance(lower, nearest.toLowerCase()) <= Math.max(2, word.length / 3);
  return isNear ? ` Did you mean "${nearest}"?` : "";
}

export function unknownChoice(name: string, value: string, allowed: readonly string[]): string {
  return `${name} is ${quote(value)}; it must be one of ${allowed.join(", ")}.${didYouMean(value, allowed)}`;
}

/** Parses `input`, or throws with a line per fault: the name, its value and what is allowed. */
export function check<Schema extends z.ZodObject>(
  schema: Schema,
  input: unknown,
  noun = "setting",
): z.output<Schema> {
  if (input instanceof Promise) throw forgottenAwait();
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const lines = result.error.issues.flatMap((issue) => {
    if (issue.code === "unrecognized_keys") {
      const known = issue.path.length === 0 ? Object.keys(schema.shape) : [];
      return issue.keys.map(
        (key) =>
          `Unknown ${noun} ${quote([...issue.path, key].join("."))}.${didYouMean(key, known)}`,
      );
    }
    const name = issue.path.join(".") || "The input";
    const value = issue.path.reduce((parent, key) => Object(parent)[key], input);
    if (issue.code === "invalid_value" && typeof value === "string") {
      return unknownChoice(name, value, issue.values.map(String));
    }
    return `${name} is ${quote(value)}; it must be ${issue.message}.`;
  });
  throw new LabError([...new Set(lines)].join("\n"));
}

/** Refuses an option that nothing would read. */
export function checkKeys(options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined)
    throw new LabError(`Unknown option ${quote(unknown)}.${didYouMean(unknown, known)}`);
}

export const INTERRUPTED = "Interrupted. Run it again to go on.";
