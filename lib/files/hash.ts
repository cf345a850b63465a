/** Short names for values, the same in every process. */
import { createHash } from "node:crypto";
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { memo } from "../base/collections";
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

const SAMPLES = { count: 256, bytes: 4096 };
/** `sampledHash` reads all of a file up to this size. */
export const WHOLLY_SAMPLED = SAMPLES.count * SAMPLES.bytes;

function hashOfPieces(paths: string[], bytes: number, strideOf: (size: number) => number): string {
  const [hash, piece] = [createHash("sha256"), Buffer.alloc(bytes)];
  for (const path of paths) {
    const [file, { size }] = [openSync(path, "r"), statSync(path)];
    for (let at = 0; at < size; at += strideOf(size))
      hash.update(piece.subarray(0, readSync(file, piece, 0, bytes, at)));
    closeSync(file);
  }
  return hash.digest("hex").slice(0, 16);
}

/** Quick enough to name a run by, for files of many gigabytes. It misses most small edits. */
export function sampledHash(paths: string[]): string {
  return hashOfPieces(paths, SAMPLES.bytes, (size) =>
    Math.max(SAMPLES.bytes, Math.ceil(size / SAMPLES.count)),
  );
}

const contentHashes = memo<string>();

/** Of every byte. A process reads the files again only if they have been written to. */
export function contentHash(paths: string[]): string {
  const states = paths
    .map((path) => statSync(path, { bigint: true }))
    .map(({ ino, size, ctimeNs }) => [ino, size, ctimeNs]);
  return contentHashes(String([paths, states]), () =>
    hashOfPieces(paths, WHOLLY_SAMPLED, () => WHOLLY_SAMPLED),
  );
}
