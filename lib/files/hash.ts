/** Short names for values, the same in every process. */
import { createHash } from "node:crypto";
import { toJson } from "../base/stored";

function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (value === null || typeof value !== "object") return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, each]) => [key, canonical(each)]));
}

export function spelling(value: unknown): string {
  return toJson(canonical(value));
}

export function hashOf(value: unknown): string {
  return createHash("sha256").update(spelling(value)).digest("hex").slice(0, 16);
}
