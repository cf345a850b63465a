import { closest, distance } from "fastest-levenshtein";
import type { z } from "zod";

/** A problem that the user can fix. It is shown as its message alone, without a stack trace. */
export class LabError extends Error {
  override name = "LabError";

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `${this.name}: ${this.message}`;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A value as a message quotes it: on one line, and cut short if long. */
export function quote(value: unknown): string {
  const text = typeof value === "number" ? String(value) : (JSON.stringify(value) ?? "missing");
  return text.length > 60 ? `${text.slice(0, 57)}...` : text;
}

/** A sentence naming the nearest known word, or nothing if none is near. */
export function didYouMean(word: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const lower = word.toLowerCase();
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
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const lines = result.error.issues.flatMap((issue) => {
    if (issue.code === "unrecognized_keys") {
      const known = issue.path.length === 0 ? Object.keys(schema.shape) : [];
      return issue.keys.map(
        (key) =>
          `Unknown setting ${quote([...issue.path, key].join("."))}.${didYouMean(key, known)}`,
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
