import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Args, LabError, TokenizedDataset } from "cot-icl-lab";
import * as fc from "fast-check";
import { toJson, versioned } from "../../dist/base/stored.js";
import { readMapping } from "../../dist/files/read-mapping.js";
import { dataSettings, fileOf, FIXTURES, ROOT } from "../helpers.ts";
import { settingsPage } from "./settings-page.ts";

const REFERENCE_ARGS = join(FIXTURES, "reference", "args.json");

describe("Args", () => {
  it("defaults to the papers' settings", () => {
    const {
      vocab_size,
      n_parents,
      prompt_strategy,
      world_seed,
      num_key_value_heads,
      head_dim,
      lr,
    } = new Args();
    assert.deepEqual(
      [vocab_size, n_parents, prompt_strategy, world_seed, num_key_value_heads, head_dim, lr],
      [1024, 4, "standard", 42, 8, 64, 5e-5],
    );
  });

  it("reads the args.json of a reference run", () => {
    const args = new Args(readMapping(REFERENCE_ARGS));
    assert.deepEqual([args.n_inputs, args.n_examples, args.num_unique_H], [[3, 4], [40], 1]);
    assert.equal(args.cot_example_prob_recipe_info.alpha, Infinity);
    assert.equal(new TokenizedDataset(args).get(7).num_standard_examples, 40);
  });

  it("leaves out what a reference run's switches left unused", () => {
    const switches = {
      ablation_fixed_H: false,
      prompt_strategy: "cot",
      enable_special_tokens: false,
    };
    const args = new Args({ ...readMapping(REFERENCE_ARGS), ...switches });
    assert.deepEqual([args.num_unique_H, args.cot_example_prob_recipe_info], [null, null]);
  });

  it("takes a built-in name in any case", () => {
    assert.deepEqual(
      new Args({ activation: " ReLU", prompt_strategy: "CoT", task: "Words" }),
      new Args({ activation: "relu", prompt_strategy: "cot", task: "words" }),
    );
  });

  it("derives settings afresh in a changed copy", () => {
    assert.equal(new Args({ seed: 1 }).with({ seed: 2 }).world_seed, 2);
    assert.equal(new Args({ world_seed: 1 }).with({ seed: 2 }).world_seed, 1);
  });

  it("survives being stored", () => {
    fc.assert(
      fc.property(dataSettings, (settings) => {
        const mix = settings.prompt_strategy.startsWith("hybrid") ? { alpha: Infinity } : null;
        const args = new Args({ ...settings, cot_example_prob_recipe_info: mix });
        assert.deepEqual(new Args(JSON.parse(toJson(versioned({ ...args })))), args);
      }),
    );
  });

  for (const [settings, message] of [
    [{ vocab_sise: 3 }, /Unknown setting "vocab_sise". Did you mean "vocab_size"\?/],
    [{ vocab_size: 1e9 }, /vocab_size is 1000000000; it must be a whole number from 2 to 262,144/],
    [{ n_tasks: "3,200" }, /n_tasks is "3,200"; it must be a whole number/],
    [{ n_inputs: [] }, /n_inputs is \[\]/],
    [
      { activation: "rleu" },
      /activation is "rleu"; it must be one of leaky_relu, relu, silu, identity/,
    ],
    [{ prompt_strategy: "cott" }, /Did you mean "cot"\?/],
    [{ n_inputs: 2, n_parents: 3 }, /n_parents is 3; it must be at most n_inputs, 2/],
    [{ enable_cot: false, prompt_strategy: "cot" }, /enable_cot is false, which contradicts/],
    [{ enable_special_tokens: true, prompt_strategy: "cot" }, /enable_special_tokens is true/],
    [{ prompt_strategy: "cot", cot_example_prob: 0.5 }, /cot_example_prob has no effect/],
    [{ cot_example_prob: 0.5, cot_example_prob_recipe_info: {} }, /both set/],
    [{ cot_example_prob_recipe_info: { alpha: -1 } }, /cot_example_prob_recipe_info.alpha is -1/],
    [{ cot_example_prob_recipe_info: { alhpa: 1 } }, /Did you mean "alpha"/],
    [{ ablation_fixed_H: false, num_unique_H: 3 }, /contradicts num_unique_H/],
    [{ prompt_strategy: "cot_special_token", vocab_size: 9 }, /at least 11/],
    [{ prompt_strategy: "cot_special_token", eos_token_id: 2 }, /eos_token_id is 2.*1021/],
    [{ hidden_size: 100 }, /hidden_size is 100; it must be a multiple of 64/],
    [{ n_examples: 4096, n_inputs: 100 }, /max_position_embeddings allows/],
    [{ format_version: 2 }, /format_version 2/],
  ]) {
    it(`refuses ${JSON.stringify(settings)}`, () => {
      assert.throws(
        () => new Args(settings),
        (error) => error instanceof LabError && message.test(error.message),
      );
    });
  }

  it("is what docs/settings.md describes", () => {
    assert.equal(
      readFileSync(join(ROOT, "docs", "settings.md"), "utf8"),
      settingsPage(),
      "Run: npx cot-icl node test/config/settings-page.ts",
    );
  });
});

describe("a config file", () => {
  const clean = new Args({
    n_tasks: 3200,
    lr: 5e-5,
    ablation_fixed_dag: true,
    cot_example_prob_recipe_info: { alpha: Infinity },
  });
  for (const [name, text] of [
    [
      "windows.yaml",
      "\uFEFFn_tasks: 3_200\r\nlr: 5e-5\r\nablation_fixed_dag: yes\r\ncot_example_prob_recipe_info:\r\n  alpha: .inf\r\n",
    ],
    [
      "quoted.yml",
      "---\nn_tasks:\u00a0'3200'\nlr: \"0.00005\"\nablation_fixed_dag: True\ncot_example_prob_recipe_info: {alpha: inf}",
    ],
    [
      "typed.JSON",
      "// mine\n{n_tasks: 3.2e3, 'lr': .00005, ablation_fixed_dag: true, cot_example_prob_recipe_info: {alpha: Infinity,},}",
    ],
  ]) {
    it(`reads ${name} like a clean one`, () =>
      assert.deepEqual(new Args(readMapping(fileOf(name, text))), clean));
  }

  for (const [name, content, message] of [
    ["twice.yaml", "seed: 1\nseed: 2", /unique at line 2/],
    ["twice.json", '{"seed": 1, "seed": 2}', /unique/],
    ["empty.yaml", "", /must hold a mapping/],
    ["wide.yaml", Buffer.from("\uFEFFseed: 1", "utf16le"), /utf-8/],
  ]) {
    it(`refuses ${name}`, () => assert.throws(() => readMapping(fileOf(name, content)), message));
  }
});
