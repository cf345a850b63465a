/** What this machine's CPU can do. */
import { readFileSync } from "node:fs";

/** TensorFlow for macOS has no oneDNN, which is what uses these instructions. */
export function hasBfloat16(): boolean {
  return process.platform === "linux" && /(\b|_)bf16\b/.test(readFileSync("/proc/cpuinfo", "utf8"));
}
