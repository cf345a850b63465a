import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import {
  Args,
  attentionSparsity,
  loadPretrained,
  replyAttention,
  toRows,
  WordDataset,
} from "cot-icl-lab";
import { evaluationSetOf } from "../../dist/evaluation/evaluate.js";
import { ModelFolder } from "../../dist/huggingface/model-folder.js";
import { evaluateTarget } from "../../dist/sweeps/evaluate-target.js";
import { assertClose, scratch, TINY_QWEN, WORDS } from "../helpers.ts";

const source = new ModelFolder(TINY_QWEN);
const chat = source.chat();

describe("the word set", () => {
  const args = new Args({ ...WORDS, n_examples: 6 });
  const promptAt = (dropped, order = "random") =>
    evaluationSetOf({ args, dropped, order }, source).problem(1).prompt.text;

  it("asks the dataset's conversation, cut before the last reply", () => {
    const { messages } = new WordDataset(args, "eval").get(1);
    assert.equal(`${promptAt(0)}${messages.at(-1).content}<|im_end|>\n`, chat.render(messages));
  });

  it("drops the chains of the chosen demonstrations", () => {
    const shown = (prompt) =>
      prompt
        .split("assistant")
        .slice(1, -1)
        .map((turn) => Number(turn.includes("Step")));
    assert.deepEqual(shown(promptAt(2, "first")), [0, 0, 1, 1, 1]);
    assert.deepEqual(shown(promptAt(1, "last")), [1, 1, 1, 1, 0]);
    assert.deepEqual(shown(promptAt(5)), [0, 0, 0, 0, 0]);
  });
});

it("scores a server's text, with each mode's opening in place", async () => {
  const settings = {
    ...WORDS,
    chain_length: 1,
    dag_strategy: "markov",
    output_base_dir: scratch(),
  };
  // It knows the rule, but boxes its answer only when the reply has been opened for it.
  const server = createServer(async (request, response) => {
    if (request.method === "GET") return response.end('{"data": [{"id": "solver"}]}');
    const { prompt } = await json(request);
    const letter = [...prompt.matchAll(/, (.)\nWhat/g)].pop()[1];
    const answer = letter === "z" ? "a" : String.fromCharCode(letter.charCodeAt(0) + 1);
    const text = prompt.endsWith("final answer\n") ? `\\boxed{${answer}}` : answer;
    const usage = { prompt_tokens: chat.encode(prompt).length, completion_tokens: 3 };
    response.end(JSON.stringify({ choices: [{ text, finish_reason: "stop" }], usage }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const options = {
    server: `http://127.0.0.1:${server.address().port}`,
    modes: ["free", "answer"],
  };
  const rows = await evaluateTarget(settings, options, {}).finally(() => server.close());
  assert.deepEqual(
    rows.map((row) => [row.accuracy, row.format_accuracy]),
    [
      [0, 0],
      [1, 1],
    ],
  );
  assert.deepEqual(readdirSync(join(settings.output_base_dir, "unfinished-evaluations")), []);
});

it("finds no sparsity in even attention", async () => {
  const model = await loadPretrained(WORDS);
  const sharp = toRows(attentionSparsity(model));
  const weights = model.weights();
  for (const name of Object.keys(weights))
    if (name.includes("q_proj")) weights[name].values.fill(0);
  model.setWeights(weights);

  for (const [layer, { share_attended }] of toRows(attentionSparsity(model)).entries()) {
    assertClose(share_attended, 0.9, 0.01);
    assert.ok(sharp[layer].share_attended < 0.7);
  }
  const messages = [
    { role: "user", content: "a" },
    { role: "assistant", content: "b" },
  ];
  const rows = toRows(replyAttention(model, messages));
  assert.deepEqual([...new Set(rows.map(({ writes }) => writes))], ["b", "<|im_end|>"]);
  assertClose(
    rows.map(({ weight }) => weight),
    rows.map(({ query }) => 1 / query),
    1e-6,
  );
  model.dispose();
});
