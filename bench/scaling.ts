/**
 * Two one-thread ranks against one, at the same global batch. It needs Open MPI and koffi, as
 * docs/scale.md says. `ours` and `peer` are milliseconds a step; `efficiency` is half their ratio.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Settings } from "cot-icl-lab";
import { median } from "simple-statistics";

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

/** The median time between the lines that `cot-icl train` logs, which leaves out its start and end. */
async function stepMs(ranks: number, folder: string): Promise<number> {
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
  return median(times.slice(WARM_UP).map((time, i) => time - times[WARM_UP + i - 1]));
}

const rounded = (value: number): number => Number(value.toPrecision(3));

const folder = mkdtempSync(join(tmpdir(), "cot-icl-scaling-"));
try {
  const peer = await stepMs(1, folder);
  const ours = await stepMs(RANKS, folder);
  const row = {
    name: `step on ${RANKS} ranks, against one`,
    ours: rounded(ours),
    peer: rounded(peer),
    ratio: rounded(peer / ours),
    unit: "ms",
    efficiency: rounded(peer / ours / RANKS),
  };
  console.log(JSON.stringify([row], null, 2));
} finally {
  rmSync(folder, { recursive: true });
}
