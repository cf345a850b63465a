import { setImmediate } from "node:timers/promises";

/** TensorFlow calls block. A pause between them lets a kernel answer, and an interrupt take effect. */
export async function pause(signal?: AbortSignal): Promise<void> {
  await setImmediate();
  signal?.throwIfAborted();
}
