/** `npm run bench -- --memory`: the estimate that guards a run, beside the peak that a process reaches. */
import { Args, device, fetchModel, type Settings } from "cot-icl-lab";
import { THREADS } from "../dist/engine/environment.js";
import { sourceOf } from "../dist/huggingface/hub.js";
import { readingBytes, trainingBytes, type Use } from "../dist/training/costs.js";
import { itemsOf } from "../dist/training/items.js";
import { batchAt } from "../dist/training/loop.js";
import { contest } from "./contest.ts";
import type { Job } from "./worker.ts";

const SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const WORDS: Settings = {
  task: "words",
  pretrained_model: SMOL,
  n_examples: 10,
  batch_size: 2,
  n_eval_tasks: 4,
  max_pred_tokens: 8,
  prompt_strategy: "cot",
};
const WIDE: Settings = {
  num_hidden_layers: 2,
  hidden_size: 1024,
  intermediate_size: 4096,
  num_attention_heads: 16,
  batch_size: 4,
};
const DEEP: Settings = {
  num_hidden_layers: 12,
  hidden_size: 192,
  intermediate_size: 512,
  num_attention_heads: 6,
  n_examples: 300,
  batch_size: 2,
};

const CASES: [string, Use, Settings][] = [
  ["2/1024/4096", "training", WIDE],
  ["12/192/512, 1,500 tokens", "training", DEEP],
  ["the same, recomputed", "training", { ...DEEP, recompute_activations: true }],
  ["SmolLM2 in full", "training", WORDS],
  ["SmolLM2 with LoRA", "training", { ...WORDS, lora_rank: 16 }],
  ["the same, recomputed", "training", { ...WORDS, lora_rank: 16, recompute_activations: true }],
  ["SmolLM2, evaluated", "reading", WORDS],
];

function jobOf(use: Use, settings: Settings): Job {
  if (use === "reading")
    return { kind: "evaluate_words", settings, dropped: [0], count: settings.n_eval_tasks! };
  const args = new Args(settings);
  return {
    kind: "train",
    settings,
    batches: [batchAt(itemsOf({ args, source: sourceOf(args) }, "train"), 1)],
  };
}

export async function memoryRows(): Promise<object[]> {
  await fetchModel(SMOL);
  const rows = [];
  for (const [name, use, settings] of CASES) {
    const [{ peak_mib }] = await contest(
      [{ who: "ours", job: jobOf(use, settings), units: 1 }],
      THREADS,
      1,
    );
    const estimate =
      (use === "training" ? trainingBytes : readingBytes)(new Args(settings), device()) / 2 ** 20;
    rows.push({
      name,
      estimate_mib: Math.round(estimate),
      peak_mib,
      ratio: Number((estimate / peak_mib!).toFixed(2)),
    });
  }
  return rows;
}
