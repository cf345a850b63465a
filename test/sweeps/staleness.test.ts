import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Args, evaluate, registerProcessor, toRows, train } from "cot-icl-lab";
import { runKey } from "../../dist/runs/identity.js";
import { assertClose, cli, fileOf, FIXTURES, jsonLines, ROOT, scratch, TINY } from "../helpers.ts";

describe("after an edit to a copy of the library", () => {
  const store = scratch();
  const card = fileOf("card.json", {
    settings: { ...TINY, compile: false, n_tasks: 8 },
    seeds: [1],
  });

  /** Gives a function that runs the edited library's command. */
  function edited(file, before, after) {
    const copy = scratch();
    for (const name of ["dist", "package.json", "data"])
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    for (const name of ["node_modules", ".cot-icl"])
      symlinkSync(join(ROOT, name), join(copy, name));
    const source = readFileSync(join(copy, "dist", file), "utf8");
    assert.match(source, before);
    writeFileSync(join(copy, "dist", file), source.replace(before, after));
    return (...args) =>
      spawnSync(process.execPath, [join(copy, "dist/cli/main.js"), ...args], { encoding: "utf8" });
  }
  const statuses = (command, name) => {
    const { stdout, stderr } = command(
      "sweep",
      name,
      "--dry-run",
      "--seeds",
      "1",
      "--store",
      store,
    );
    assert.ok(stdout, stderr);
    return new Set(stdout.match(/recorded|finished|to run/g));
  };

  let first, folder;
  before(() => {
    first = cli("sweep", card, "--store", store).stdout;
    folder = join(
      store,
      readdirSync(store).find((name) => !name.startsWith(".")),
    );
  });

  for (const [what, edit] of Object.entries({
    model: [
      "models/llama.js",
      /tf\.add\(layer\.pruned\(x\), attended\)/,
      "tf.sub(layer.pruned(x), attended)",
    ],
    generator: ["generators/processors.js", /0\.75 \* x/, "0.3 * x"],
  })) {
    it(`that changes the ${what}, no old result is shown, and none is lost`, () => {
      const command = edited(...edit);
      assert.deepEqual(statuses(command, card), new Set(["to run"]));
      assert.deepEqual(statuses(command, "pool"), new Set(["to run"]));
      const again = command("sweep", card, "--store", store, "--record");
      assert.equal(again.status, 0, again.stderr);
      assert.notEqual(again.stdout, first);
      const recorded = command("sweep", card, "--store", scratch());
      assert.match(recorded.stderr, /1 of 1 runs are recorded results from data/);
      assert.equal(recorded.stdout, again.stdout);
      const scored = command("eval", folder);
      assert.equal(scored.stdout, "");
      assert.match(scored.stderr, /changed/);
      assert.equal(cli("sweep", card, "--store", store).stdout, first);
    });
  }

  it("that changes only rounding, everything is still found", () => {
    const command = edited(
      "models/llama.js",
      /tf\.add\(layer\.pruned\(x\), attended\)/,
      "tf.add(layer.pruned(x), tf.mul(tf.div(attended, 3), 3))",
    );
    assert.deepEqual(statuses(command, card), new Set(["finished"]));
    assert.deepEqual(statuses(command, "pool"), new Set(["recorded"]));
  });
});

describe("a run's key", () => {
  const keyOf = (changes) => runKey(new Args({ ...TINY, ...changes }));

  it("ignores settings that play no part", () => {
    assert.equal(keyOf({ word_length: 3, muon_momentum: 0.5 }), keyOf());
    assert.notEqual(keyOf({ optimizer: "muon", muon_momentum: 0.5 }), keyOf({ optimizer: "muon" }));
  });

  it("tells apart values that JSON does not", () => {
    const keys = [NaN, null, Infinity, -Infinity, undefined, "null"].map((value) => {
      registerProcessor("keyed", () => (x) => x, { uses: { value } });
      return keyOf({ processor: "keyed" });
    });
    assert.equal(new Set(keys).size, keys.length);
    assert.throws(
      () => registerProcessor("keyed", () => (x) => x, { uses: { value: new Set() } }),
      /Set/,
    );
  });
});

describe("a registered function that is edited", () => {
  it("leaves an older run's scores as they were", async () => {
    const register = (sign) =>
      registerProcessor("signed", () => (x) => x.map((value) => sign * value), { uses: { sign } });
    const settings = {
      ...TINY,
      processor: "signed",
      prompt_strategy: "cot",
      output_base_dir: scratch(),
    };
    const lossOf = async (run) => toRows(await evaluate(run))[0].loss_at_1;
    register(1);
    const run = await train(settings);
    const { loss_at_1: trained } = run.metrics().at(-1);
    register(-1);
    assertClose(await lossOf(run), trained, 1e-5);
    assert.notEqual((await train(settings)).folder, run.folder);
    register(1);
    assertClose(await lossOf(await train(settings)), trained, 1e-5);
  });
});

describe("a store of format 1", () => {
  it("is found, opens whole and resumes", async () => {
    const store = scratch();
    cpSync(join(FIXTURES, "store-v1"), store, { recursive: true });
    const card = join(store, "card.json");
    const listed = cli("sweep", card, "--store", store, "--dry-run").stdout;
    assert.deepEqual(listed.match(/finished|at step \d+|to run/g), ["at step 15", "finished"]);

    const before = readdirSync(store);
    const [then, now] = [
      readFileSync(join(store, "rows.jsonl"), "utf8"),
      cli("sweep", card, "--store", store).stdout,
    ].map(jsonLines);
    assert.deepEqual(readdirSync(store), before);
    assert.equal(now.length, then.length);
    then.forEach((row, i) => {
      for (const [column, value] of Object.entries(row))
        if (typeof value === "number") assertClose(now[i][column], value, 1e-3, column);
        else assert.deepEqual(now[i][column], value, column);
    });
  });
});
