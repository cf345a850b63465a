/** How much memory there is. */
import { totalmem } from "node:os";
import { device } from "./backend";
import { askDriver, visibleGpus } from "./gpus";

export function hostBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

export function gibibytes(bytes: number): number {
  return Number((bytes / 2 ** 30).toPrecision(3));
}

let ownGpuMebibytes: number | undefined;

/** Of the one GPU that this process sees. */
export function gpuBytes(): number {
  return (ownGpuMebibytes ??= visibleGpus(askDriver())[0]?.mebibytes || Infinity) * 2 ** 20;
}

/** The most that one more call may allocate. TensorFlow holds on to a GPU's memory, and macOS to what it
 * has cached, so there all of it counts. */
export function freeBytes(): number {
  return device().type === "GPU"
    ? gpuBytes()
    : process.platform === "darwin"
      ? hostBytes()
      : process.availableMemory();
}
