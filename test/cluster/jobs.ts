/** What the checks on real launchers share. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { openSafetensors } from "../../dist/huggingface/safetensors.js";
import { assertArraysClose, cli, fileOf, jsonLines, scratch, TINY } from "../helpers.ts";

/** Uneven prompts give ranks uneven numbers of tokens, and the last batch leaves one rank none. */
export const UNEVEN = { ...TINY, n_examples: [1, 3, 6], batch_size: 5, n_tasks: 101, lr: 0.001 };

export async function until(what, isTrue) {
  const deadline = Date.now() + 90_000;
  while (!isTrue()) {
    assert.ok(Date.now() < deadline, `Gave up waiting until ${what}.`);
    await setTimeout(100);
  }
}

export function succeeded({ status, stdout, stderr }) {
  assert.equal(status, 0, stderr);
  return stdout;
}

export function trainedAlone(settings) {
  const [config, out] = [fileOf("config.json", settings), scratch()];
  return { config, out, metrics: jsonLines(succeeded(cli("train", config, "--out", out))) };
}

export function assertSameWeights(out, expectedOut, tolerance) {
  const [actual, expected] = [out, expectedOut].map((folder) =>
    openSafetensors(join(folder, "final_model", "model.safetensors")),
  );
  assertArraysClose(actual, expected, tolerance);
}
