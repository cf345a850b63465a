/** TensorFlow reads its options from the environment once, as it loads, so importing this sets them. */
import { availableParallelism } from "node:os";
import { LabError, quote } from "../base/errors";

const MOST_LANES = 4;

/** The cores that this process may use. */
export const THREADS = Number(process.env.COT_ICL_THREADS || availableParallelism());
if (!Number.isInteger(THREADS) || THREADS < 1) {
  throw new LabError(
    `COT_ICL_THREADS is ${quote(process.env.COT_ICL_THREADS)}; it must be a whole number, 1 or more.`,
  );
}

/**
 * A few cores are best used as lanes: each runs whole single-threaded passes on prompts of its own.
 * Every lane adds to the compile time, so further cores split single operations instead.
 */
export const CPU_LANES = Math.min(THREADS, MOST_LANES);
export const OPERATION_THREADS = THREADS > MOST_LANES ? THREADS : 1;

const DEFAULTS = {
  TF_CPP_MIN_LOG_LEVEL: "3",
  // On an emulated Arm processor with SVE, oneDNN's products of stacks came out wrong.
  TF_ENABLE_ONEDNN_OPTS: process.arch === "x64" ? "1" : "0",
  // Keeps freed buffers, where malloc would return them to the system and fault them in again.
  TF_CPU_ALLOCATOR_USE_BFC: "true",
  TF_FORCE_GPU_ALLOW_GROWTH: "true",
};
for (const [name, value] of Object.entries(DEFAULTS)) process.env[name] ??= value;

// Always set, since a worker inherits its parent's.
process.env.TF_NUM_INTRAOP_THREADS = String(OPERATION_THREADS);
// -1 runs the graph on the calling thread.
process.env.TF_NUM_INTEROP_THREADS = String(THREADS > 1 ? CPU_LANES : -1);
