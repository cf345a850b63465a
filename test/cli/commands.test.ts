import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TokenizedDataset } from "cot-icl-lab";
import { cli, CLI, fileOf, jsonLines, scratch, TINY } from "../helpers.ts";

function linesOf(...args) {
  const { status, stdout, stderr } = cli(...args);
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /tensorflow|absl|Warning/i);
  return jsonLines(stdout);
}

describe("the command line", () => {
  const config = fileOf("config.json", TINY);

  it("generates the library's items, by index", () => {
    const dataset = new TokenizedDataset(TINY, "eval");
    assert.deepEqual(
      linesOf("generate", config, "--split", "eval", "--start", "10", "--count", "5", "--truth"),
      [10, 11].map((index) => ({ ...dataset.get(index), ...dataset.truth(index) })),
    );
  });

  it("exports words as chats", () => {
    const [{ messages }] = linesOf(
      "generate",
      fileOf("words.yaml", "task: words\nn_examples: 1"),
      "--count",
      "1",
    );
    assert.deepEqual(
      messages.map(({ role }) => role),
      ["system", "user", "assistant"],
    );
  });

  it("prints the world that the prompts come from", () => {
    const [{ embeddings, pool }] = linesOf("world", config);
    const dataset = new TokenizedDataset(TINY);
    assert.deepEqual(embeddings, dataset.world.embeddings());
    assert.ok(pool.map(String).includes(String(dataset.truth(0).processors[0])));
  });

  it("ends quietly when its reader does", () => {
    const script = 'set -o pipefail; "$@" | head -n 1';
    const { status, stdout, stderr } = spawnSync(
      "bash",
      ["-c", script, "bash", ...CLI, "generate", fileOf("all.yaml", "seed: 1")],
      { encoding: "utf8" },
    );
    assert.deepEqual([status, jsonLines(stdout).length, stderr], [0, 1, ""]);
  });

  it("trains, and evaluates in the run's own world", () => {
    const [out, kept] = [scratch(), join(scratch(), "predictions.jsonl")];
    const logged = linesOf("train", fileOf("config.json", { ...TINY, seed: 7 }), "--out", out).at(
      -1,
    );
    const [free] = linesOf("eval", out);
    assert.deepEqual([free.step, free.length_p50], [logged.step, logged.length_p50]);
    const rows = linesOf(
      "eval",
      out,
      "--checkpoint",
      "5",
      "--modes",
      "think,answer",
      "--n-inputs",
      "3",
      "--predictions",
      kept,
    );
    assert.deepEqual(
      rows.map(({ step, mode, n_inputs }) => [step, mode, n_inputs]),
      [
        [5, "think", 3],
        [5, "answer", 3],
      ],
    );
    const predictions = jsonLines(readFileSync(kept, "utf8"));
    const dataset = new TokenizedDataset({ ...TINY, seed: 7, n_inputs: 3 }, "eval");
    assert.equal(predictions.length, 24);
    for (const { index, true_chain } of predictions)
      assert.deepEqual(true_chain, dataset.truth(index).examples[3].chain_tokens);
  });

  it("sweeps a TypeScript card that registers a function, as CSV", () => {
    const card = fileOf(
      "mine.ts",
      `import { registerRecipe, type Card } from "cot-icl-lab";
       registerRecipe("half", (): number => 0.5);
       export default { name: "mine", settings: { ...${JSON.stringify(TINY)}, cot_example_prob_recipe_info: { type: "half" } } } satisfies Card;`,
    );
    const store = scratch();
    assert.match(
      cli("sweep", card, "--store", store, "--csv").stdout,
      /^seed,evaluation,step,train_loss.*\n42,training,3,/,
    );
    const [{ status, folder }] = linesOf("status", card, "--store", store);
    assert.equal(status, "finished");
    assert.match(cli("eval", folder).stderr, /type is "half"; it must be one of power_law/);
    assert.equal(linesOf("--plugin", card, "eval", folder).length, 1);
  });

  for (const [args, message] of [
    [["generate", "missing.yaml"], /missing.yaml: ENOENT/],
    [["generate", fileOf("typo.yaml", "n_exmaples: 3")], /Did you mean "n_examples"/],
    [["generate", config, "--start", "80"], /--start is 80/],
    [["generate", config, "--count", "-1"], /--count.*whole number/],
    [
      ["train", fileOf("words.yaml", "task: words"), "--out", scratch()],
      /task is "words".*set pretrained_model/,
    ],
    [["eval", config], /name no pretrained_model/],
    [["eval", config, "--retries", "1"], /need --server/],
    [["train", config, "--out", config], /ENOTDIR/],
    [["eval", scratch()], /not a run folder/],
    [["sweep", "recipie"], /neither a file nor one of the cards/],
  ]) {
    it(`gives a short error for ${args[0]}: ${message.source}`, () => {
      const { status, stdout, stderr } = cli(...args);
      assert.deepEqual([status, stdout], [1, ""]);
      assert.match(stderr, message);
      assert.doesNotMatch(stderr, /\n\s+at /);
    });
  }
});
