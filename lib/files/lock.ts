/** A lock held by the operating system, so that a killed process releases it at once. */
import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { writing } from "./atomic";

export const LOCK_FILE = ".lock";
const LOCK_POLL_MS = 100;

export interface LockOptions {
  signal?: AbortSignal;
  onWait?(): void;
}

/** Runs `work` as the only holder of the folder's lock, waiting for any other. */
export async function withLock<T>(
  folder: string,
  { signal, onWait }: LockOptions,
  work: () => Promise<T>,
): Promise<T> {
  const { tryLock } = require("fs-native-extensions") as { tryLock(file: number): boolean };
  let file = 0;
  writing(folder, () => {
    mkdirSync(folder, { recursive: true });
    file = openSync(join(folder, LOCK_FILE), "a");
  });
  try {
    while (!tryLock(file)) {
      onWait?.();
      await setTimeout(LOCK_POLL_MS);
      signal?.throwIfAborted();
    }
    return await work();
  } finally {
    closeSync(file);
  }
}
