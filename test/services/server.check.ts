import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { evaluate, fetchModel, modelOf, predictions, saveModel, toRows, train } from "cot-icl-lab";
import { cli, jsonLines, scratch, TINY } from "../helpers.ts";
import { serve } from "./llama-cpp.ts";

const KEY = "not-for-the-record";
const LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const MODES = ["free", "think", "answer"];

const withoutLosses = (rows) =>
  rows.map((row) => Object.entries(row).filter(([name]) => !name.startsWith("loss_at_")));

/** The rows that `call` gives locally, once they are shown to be those that it gives on the server. */
async function agreed(call, target, request, server) {
  const local = toRows(await call(target, request));
  const remote = toRows(await call(target, { ...request, server }));
  assert.deepEqual(withoutLosses(remote), withoutLosses(local));
  return local;
}

describe("evaluation through llama.cpp", function () {
  this.timeout(600_000);
  process.env.COT_ICL_STORE = scratch();

  describe("of a checkpoint with special tokens", () => {
    const request = { modes: MODES, dropped: [0, 4, 7], count: 50 };
    let model, server;
    before(async () => {
      const folder = join(scratch(), "model");
      model = await modelOf("recipe", { alpha: 2 });
      saveModel(model, folder);
      server = await serve(folder);
    });
    after(() => server?.stop());

    it("gives the local replies", async () => {
      assert.equal((await agreed(predictions, model, request, server.url)).length, 450);
    });

    it("gives the local metrics", async () => {
      const rows = await agreed(evaluate, model, request, server.url);
      assert.ok(rows[0].accuracy > rows[0].floor);
    });

    it("samples beyond the likeliest tokens, and repeats its samples", async () => {
      const hot = { modes: "answer", temperature: 3, samples: 20, count: 50 };
      const remote = { ...hot, server: server.url };
      const [[there], [here]] = [await evaluate(model, remote), await evaluate(model, hot)].map(
        toRows,
      );
      // Over four standard errors of the difference.
      assert.ok(Math.abs(there.format_accuracy - here.format_accuracy) < 0.1);
      const few = async () => toRows(await predictions(model, { ...remote, count: 2 }));
      assert.deepEqual(await few(), await few());
    });

    it("fails on a prompt that the server has no room for", async () => {
      const long = { n_examples: 300, count: 1, server: server.url };
      await assert.rejects(evaluate(model, long), { name: "LabError", message: /400.*context/ });
    });
  });

  describe("of a run with no stop token, behind a key", () => {
    const request = { count: 200, bounds: false };
    let run, server;
    before(async () => {
      const rope_scaling = {
        rope_type: "llama3",
        factor: 8,
        original_max_position_embeddings: 100,
      };
      run = await train({ ...TINY, prompt_strategy: "cot", hidden_size: 64, rope_scaling });
      server = await serve(run.path("final_model"), { key: KEY });
    });
    beforeEach(() => (process.env.COT_ICL_API_KEY = KEY));
    afterEach(() => delete process.env.COT_ICL_API_KEY);
    after(() => server?.stop());

    it("gives the local metrics on the command line", () => {
      const rowsOf = (...options) => {
        const { status, stdout, stderr } = cli("eval", run.folder, "--count", "200", ...options);
        assert.equal(status, 0, stderr);
        return withoutLosses(jsonLines(stdout));
      };
      // A run's own evaluation is stored, and so has six significant digits.
      const asStored = ([name, value]) => [
        name,
        typeof value === "number" ? Number(value.toPrecision(6)) : value,
      ];
      assert.deepEqual(
        rowsOf("--server", `${server.url}/v1`).map((row) => row.map(asStored)),
        rowsOf(),
      );
    });

    it("fails without the right key", async () => {
      process.env.COT_ICL_API_KEY = "another";
      await assert.rejects(evaluate(run, { server: server.url }), /401 \(check COT_ICL_API_KEY/);
    });

    it("fails when the server dies, and resumes to the local replies", async () => {
      const journals = join(process.env.COT_ICL_STORE, "unfinished-evaluations");
      const long = { ...request, count: 600 };
      const dying = { ...long, server: { url: server.url, retries: 0 }, onPrediction: server.stop };
      await assert.rejects(evaluate(run, dying), /The connection to .* failed/);
      const [name] = readdirSync(journals);
      const journal = readFileSync(join(journals, name), "utf8");
      assert.ok(jsonLines(journal).length >= 512);
      assert.ok(!journal.includes(KEY));

      server = await serve(run.path("final_model"), { key: KEY, port: new URL(server.url).port });
      await agreed(predictions, run, long, server.url);
      assert.ok(!existsSync(join(journals, name)));
    });
  });

  describe("of a language model on the word task", () => {
    const settings = {
      task: "words",
      pretrained_model: LANGUAGE_MODEL,
      n_inputs: 1,
      n_parents: 1,
      chain_length: 2,
      n_examples: 3,
      word_length: 2,
      prompt_strategy: "cot",
      max_pred_tokens: 48,
    };
    let server;
    before(async () => (server = await serve(await fetchModel(LANGUAGE_MODEL))));
    after(() => server?.stop());

    it("gives the local replies", async () => {
      const rows = await agreed(predictions, settings, { modes: MODES, count: 3 }, server.url);
      assert.ok(rows.some(({ replies }) => /Step 1.*<\|im_start\|>.*boxed/s.test(replies)));
    });

    it("gives the local metrics", async () => {
      const rows = await agreed(
        evaluate,
        settings,
        { modes: "think", dropped: [0, 1], count: 2 },
        server.url,
      );
      assert.ok(rows[0].format_accuracy > 0);
    });
  });
});
