import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { tokenFeed } from "../dist/models/batches.js";

fc.configureGlobal({ seed: 2025, numRuns: 40 });

export const ROOT = join(import.meta.dirname, "..");
export const FIXTURES = join(import.meta.dirname, "fixtures");
const MAIN = join(ROOT, "dist", "cli", "main.js");

/** A model and a task small enough to train in a moment. */
export const TINY = {
  vocab_size: 21,
  n_dims: 3,
  n_inputs: 2,
  n_parents: 1,
  chain_length: 2,
  n_examples: 4,
  num_unique_H: 2,
  prompt_strategy: "hybrid_special_token",
  num_hidden_layers: 2,
  hidden_size: 16,
  intermediate_size: 24,
  num_attention_heads: 2,
  initializer_range: 0.2,
  lr: 0.01,
  batch_size: 4,
  n_tasks: 80,
  n_eval_tasks: 12,
  max_pred_tokens: 9,
  log_every_n_steps: 3,
  eval_every_n_steps: 10,
  checkpoint_every_n_steps: 5,
};

/** A random Qwen2 with a tokenizer, and a word task that it gets through in a moment. */
export const TINY_QWEN = join(ROOT, "data", "models", "tiny-qwen2");
export const WORDS = {
  task: "words",
  pretrained_model: TINY_QWEN,
  n_inputs: 2,
  n_parents: 1,
  chain_length: 2,
  n_examples: 3,
  word_length: 1,
  cot_example_prob: 0.5,
  lr: 0.01,
  batch_size: 2,
  n_tasks: 12,
  n_eval_tasks: 4,
  max_pred_tokens: 24,
  checkpoint_every_n_steps: 2,
};

/** With no cache: the whole sequence is read again. */
export function logitsAt(model, ids, wanted = [ids.length - 1]) {
  const [{ logits }] = model.program.run("prefill", [tokenFeed([ids], [wanted])]);
  return logits.values.subarray(0, wanted.length * logits.shape[1]);
}

const scratchRoot = mkdtempSync(join(tmpdir(), "cot-icl-test-"));
process.on("exit", () => rmSync(scratchRoot, { recursive: true, force: true }));

export function scratch() {
  return mkdtempSync(join(scratchRoot, "case "));
}

/** Writes text, bytes or an object as JSON into a new folder. */
export function fileOf(name, content) {
  const path = join(scratch(), name);
  writeFileSync(
    path,
    typeof content === "string" || content instanceof Uint8Array
      ? content
      : JSON.stringify(content),
  );
  return path;
}

export function jsonLines(text) {
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function referenceCases(name) {
  return jsonLines(readFileSync(join(FIXTURES, "reference", `${name}.jsonl`), "utf8"));
}

export function assertClose(actual, expected, tolerance, what = "values") {
  const [a, b] = [actual, expected].map((values) =>
    typeof values === "number" ? [values] : Array.from(values),
  );
  assert.equal(a.length, b.length, `${what} differ in length`);
  const worst = a.reduce((most, value, i) => Math.max(most, Math.abs(value - b[i])), 0);
  assert.ok(worst <= tolerance, `${what} differ by ${worst}, more than ${tolerance}`);
}

export function assertArraysClose(actual, expected, tolerance, prefix = "") {
  assert.ok(Object.keys(actual).length > 0);
  for (const [name, { values }] of Object.entries(actual))
    assertClose(values, expected[prefix + name].values, tolerance, name);
}

export const CLI = [process.execPath, MAIN];

export function cli(...args) {
  return spawnSync(process.execPath, [MAIN, ...args], { encoding: "utf8", maxBuffer: 2 ** 28 });
}

export function startCli(...args) {
  return spawn(process.execPath, [MAIN, ...args], { stdio: ["ignore", "pipe", "ignore"] });
}

/** Settings of small, valid datasets of every shape. */
export const dataSettings = fc.record({
  seed: fc.nat(),
  vocab_size: fc.integer({ min: 11, max: 120 }),
  n_dims: fc.integer({ min: 1, max: 12 }),
  n_inputs: fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 3 }),
  n_parents: fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 2 }),
  chain_length: fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 2 }),
  n_examples: fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1, maxLength: 2 }),
  activation: fc.constantFrom("leaky_relu", "relu", "silu", "identity"),
  H_num_layers: fc.integer({ min: 1, max: 3 }),
  num_unique_H: fc.constantFrom(null, 1, 3),
  ablation_fixed_dag: fc.boolean(),
  prompt_strategy: fc.constantFrom(
    "standard",
    "cot",
    "standard_special_token",
    "cot_special_token",
    "hybrid_special_token",
  ),
});

/** Options that interrupt training at a step, with the error "stop". */
export function stoppingAt(step) {
  const controller = new AbortController();
  const onStep = (now) => now === step && controller.abort(new Error("stop"));
  return { signal: controller.signal, onStep };
}
