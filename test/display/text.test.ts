import assert from "node:assert/strict";
import { mock } from "node:test";
import { progressBar } from "../../dist/display/progress.js";
import { examplePieces } from "../../dist/display/prompt-view.js";
import { showPrompt } from "../../dist/display/prompt.js";
import { showTable } from "../../dist/display/table.js";
import { TokenizedDataset } from "../../dist/prompts/tokenized-dataset.js";
import { WordDataset } from "../../dist/prompts/word-dataset.js";
import { htmlOf, outputsOf, textsIn } from "./outputs.ts";

describe("showTable", () => {
  it("rounds measurements, and leaves settings and text as they are", () => {
    const rows = [
      { alpha: 0.5, accuracy: 0.12345, lr: 5e-5, "<i>": "<b>&amp;" },
      { alpha: Infinity, accuracy: 1, lr: null },
    ];
    const html = htmlOf(() => showTable(rows, { digits: 2, caption: "<u>" }));
    assert.deepEqual(textsIn(html, "p, th"), ["<u>", "alpha", "accuracy", "lr", "<i>"]);
    assert.deepEqual(textsIn(html, "td"), [
      "0.5",
      "0.12",
      "0.00005",
      "<b>&amp;",
      "∞",
      "1.00",
      "",
      "",
    ]);
  });

  it("says when it cuts a long table short", () => {
    const rows = Array.from({ length: 300 }, (_, step) => ({ step }));
    assert.deepEqual(
      textsIn(
        htmlOf(() => showTable(rows)),
        "p",
      ),
      ["The first 200 of 300 rows."],
    );
  });
});

describe("showPrompt", () => {
  for (const prompt_strategy of ["standard", "cot", "hybrid_special_token"]) {
    it(`finds the roles that the generator meant in a ${prompt_strategy} prompt`, () => {
      const dataset = new TokenizedDataset({ prompt_strategy, chain_length: 3, n_examples: 8 });
      const { item, examples, framed } = dataset.prompt(0);
      const pieces = examplePieces(item, dataset.args).flat();
      const ids = (role) => pieces.filter((p) => p.role === role).map((p) => Number(p.text));
      const shown = examples.filter((_, i) => framed[i].shows_chain);
      assert.deepEqual(
        ids("input"),
        examples.flatMap((each) => each.input_tokens),
      );
      assert.deepEqual(
        ids("thought"),
        shown.flatMap((each) => each.chain_tokens.slice(0, 2)),
      );
      assert.deepEqual(
        ids("answer"),
        examples.map((each) => each.chain_tokens[2]),
      );
    });
  }

  it("marks every word of a chat", () => {
    const dataset = new WordDataset({ prompt_strategy: "cot", n_examples: 1 });
    const [{ input_words, chain_words }] = dataset.truth(0).examples;
    const chips = textsIn(
      htmlOf(() => showPrompt(dataset.get(0), dataset.args)),
      "div div span",
    );
    assert.deepEqual(
      chips.filter((text) => !text.startsWith("<|")),
      [...input_words, ...chain_words],
    );
  });
});

describe("progressBar", () => {
  afterEach(() => mock.timers.reset());

  it("takes its pace from where a resumed run began, and leaves nothing behind", () => {
    mock.timers.enable({ apis: ["Date"] });
    const messages = outputsOf(() => {
      const bar = progressBar("Training");
      bar.update(0.5);
      bar.update(0.51);
      mock.timers.tick(10_000);
      bar.update(0.75, "loss 1.2");
      bar.finish();
    });
    assert.deepEqual(
      messages.map(({ data }) => data["text/plain"]),
      ["Training 50%", "Training 75% · 10 s left · loss 1.2", ""],
    );
  });
});
