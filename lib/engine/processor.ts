/** What this machine's CPU can do. */
import { readFileSync } from "node:fs";

/** oneDNN is what uses these instructions, and runs only on x86-64 Linux. */
export function hasBfloat16(): boolean {
  return process.arch === "x64" && /_bf16\b/.test(readFileSync("/proc/cpuinfo", "utf8"));
}
