/** Two one-thread ranks against one, at the same global batch. docs/scale.md says what it needs. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Settings } from "cot-icl-lab";
import { measured, type Measured } from "./contest.ts";
import type { Benchmark } from "./jobs.ts";

const MAIN = join(import.meta.dirname, "..", "dist", "cli", "main.js");
const RANKS = 2;
const [STEPS, WARM_UP, BATCH] = [30, 5, 32];
const SETTINGS: Settings = {
  vocab_size: 64,
  n_examples: 20,
  prompt_strategy: "cot",
  num_hidden_layers: 3,
  hidden_size: 64,
  intermediate_size: 256,
  num_attention_heads: 4,
  batch_size: BATCH,
  n_tasks: STEPS * BATCH,
  n_eval_tasks: 1,
  log_every_n_steps: 1,
};

/** The time between the lines that `cot-icl train` logs, which leaves out its start and end. */
async function stepMs(ranks: number, folder: string): Promise<Measured> {
  const config = join(folder, "config.json");
  writeFileSync(config, JSON.stringify(SETTINGS));
  const train = [process.execPath, MAIN, "train", config, "--out", join(folder, String(ranks))];
  const asRoot = process.getuid?.() === 0 ? ["--allow-run-as-root"] : [];
  const options = [
    ...asRoot,
    "--use-hwthread-cpus",
    "--bind-to",
    "none",
    "--mca",
    "btl",
    "self,vader",
  ];
  const job = spawn("mpirun", [...options, "-n", String(ranks), ...train], {
    env: { ...process.env, COT_ICL_THREADS: "1" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const times: number[] = [];
  createInterface({ input: job.stdout }).on("line", () => times.push(performance.now()));
  const [status] = await once(job, "close");
  if (status !== 0) throw new Error(`mpirun ended with status ${status}.`);
  return measured(times.slice(WARM_UP).map((time, i) => time - times[WARM_UP + i - 1]));
}

const name = `step on ${RANKS} ranks, against one of ours`;

export const SCALING: Benchmark = {
  name,
  async run() {
    const folder = mkdtempSync(join(tmpdir(), "cot-icl-scaling-"));
    try {
      const [peer, ours] = [await stepMs(1, folder), await stepMs(RANKS, folder)];
      return [{ name, ours, peer, note: `efficiency ${(peer.ms / ours.ms / RANKS).toFixed(2)}` }];
    } finally {
      rmSync(folder, { recursive: true });
    }
  },
};
