/** Settings and metrics as entries that MLflow accepts. */
import { range } from "../../base/collections";
import { toJson } from "../../base/stored";
import { SETTING_GROUPS } from "../../config/schema";
import { hashOf } from "../../files/hash";
import type { Metrics } from "../../training/loop";

const MAX_KEY_LENGTH = 250;
const MAX_VALUE_LENGTH = 6000;
/** Below MLflow's 100, so that the longest values, escaped, still fit its 1 MB a request. */
const TEXTS_PER_BATCH = 25;
const POINTS_PER_BATCH = 1000;

export interface Entry {
  key: string;
  value: string;
}

export interface Point {
  key: string;
  value: number;
  step: number;
  timestamp: number;
}

/** A key that had to change ends in a hash, which keeps it apart from others. */
function keyOf(path: string[]): string {
  const key = path.map((name) => name.replace(/[^\w -]/g, "_")).join(".");
  if (key.length <= MAX_KEY_LENGTH && path.every((name) => /^[\w -]+$/.test(name))) return key;
  const suffix = `-${hashOf(path).slice(0, 8)}`;
  return key.slice(0, MAX_KEY_LENGTH - suffix.length) + suffix;
}

function flattened(value: unknown, path: string[]): Entry[] {
  const parts = typeof value === "object" && !Array.isArray(value) && Object.entries(value ?? {});
  if (parts && parts.length > 0)
    return parts.flatMap(([name, part]) => flattened(part, [...path, name]));
  const text = typeof value === "string" ? value : toJson(value);
  const cut = text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH - 3)}...` : text;
  // Encoding replaces half of a surrogate pair, which the server would refuse.
  return [{ key: keyOf(path), value: Buffer.from(cut).toString() }];
}

/** A param cannot change, so the settings that may differ between resumes are tags. */
export function settingEntries(settings: object): { params: Entry[]; tags: Entry[] } {
  const entries = (isHousekeeping: boolean): Entry[] =>
    Object.entries(settings)
      .filter(([name]) => name in SETTING_GROUPS.housekeeping === isHousekeeping)
      .flatMap(([name, value]) => flattened(value, [name]));
  return { params: entries(false), tags: entries(true) };
}

export function pointsOf({ step, ...values }: Metrics, timestamp: number): Point[] {
  return Object.entries(values)
    .filter(([, value]) => Number.isFinite(value))
    .map(([name, value]) => ({ key: keyOf([name]), value: value!, step, timestamp }));
}

/** The bodies of `log-batch` requests, with the entries in the order given. */
export function batches(kind: "params" | "tags" | "metrics", entries: object[]): object[] {
  const size = kind === "metrics" ? POINTS_PER_BATCH : TEXTS_PER_BATCH;
  return range(Math.ceil(entries.length / size)).map((i) => ({
    [kind]: entries.slice(i * size, (i + 1) * size),
  }));
}
