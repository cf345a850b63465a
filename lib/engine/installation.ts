/** What set-up installed. */
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";

const STATE = join(__dirname, "..", "..", ".cot-icl");

/** Holds libdevice, which a GPU needs for the operations that it compiles as it goes. */
export const CUDA_COMPILER = join(STATE, "wheels", "nvidia", "cuda_nvcc");

export interface TensorflowBuild {
  name: string;
  hasCuda: boolean;
  /** Why the CUDA build was given up. */
  fallback?: string;
}

export function tensorflowBuild(): TensorflowBuild {
  return JSON.parse(readFileSync(join(STATE, "tensorflow.json"), "utf8"));
}

export function isOwnNode(): boolean {
  const own = join(STATE, "env", "bin", "node");
  return existsSync(own) && realpathSync(own) === realpathSync(process.execPath);
}
