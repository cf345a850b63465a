/** How much memory there is. */
import { totalmem } from "node:os";

export function hostBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

export function gibibytes(bytes: number): number {
  return Number((bytes / 2 ** 30).toPrecision(3));
}

/** What the device can still allocate. */
export function freeBytes(): number {
  return process.availableMemory();
}
