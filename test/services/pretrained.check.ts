/** A real model from the hub, and the folders that we save, against transformers. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { Args, fetchModel, generate, loadPretrained, WordDataset } from "cot-icl-lab";
import { peerPython } from "../../bench/peer-environment.ts";
import { trainRun } from "../../dist/sweeps/train-run.js";
import { itemsOf } from "../../dist/training/items.js";
import { assertClose, logitsAt, scratch, TINY, WORDS } from "../helpers.ts";

const SMOL = { ...WORDS, pretrained_model: "HuggingFaceTB/SmolLM2-135M-Instruct" };

function transformers(request) {
  const script = join(import.meta.dirname, "reference.py");
  const options = { input: JSON.stringify(request), encoding: "utf8", maxBuffer: 2 ** 28 };
  const { unmatched, ...answer } = JSON.parse(execFileSync(peerPython(), [script], options));
  assert.deepEqual(unmatched, []);
  return answer;
}

describe("SmolLM2-135M-Instruct", function () {
  this.timeout(1_200_000);
  let model;
  before(async () => void (model = await loadPretrained(SMOL)));
  after(() => model.dispose());

  for (const [what, messages] of [
    [
      "a word prompt",
      new WordDataset({ n_examples: 4, cot_example_prob: 0.5 }).get(0).messages.slice(0, -1),
    ],
    [
      "a question",
      [{ role: "user", content: "Où est Zürich?  Answer in 2025's words 🙂\n\tplease" }],
    ],
  ]) {
    it(`has transformers' chat, ids, logits and greedy reply on ${what}`, async () => {
      const chat = model.source.chat();
      const text = chat.render(messages);
      const ids = chat.encode(text);
      const positions = [0, 7, ids.length >> 1, ids.length - 1];
      const theirs = transformers({
        folder: model.source.folder,
        messages,
        positions,
        max_tokens: 40,
      });
      assert.equal(text, theirs.text);
      assert.deepEqual(ids, theirs.ids);
      assertClose(logitsAt(model, ids, positions), theirs.logits, 1e-3);
      const request = { prompt: ids, branches: [{ maxTokens: 40 }] };
      const [[{ tokens }]] = await generate(model, [request], { stopToken: chat.endOfTurn });
      assert.deepEqual(tokens, theirs.reply);
    });
  }
});

describe("transformers gets our loss from our folder", function () {
  this.timeout(1_200_000);
  const brief = { n_tasks: 4, n_eval_tasks: 1, max_pred_tokens: 2 };

  for (const [what, settings] of [
    ["a Llama from scratch", TINY],
    ["a Qwen2 from scratch", { ...TINY, model_type: "qwen2", tie_word_embeddings: false }],
    ["a small Qwen2, fine-tuned in full", WORDS],
    ["SmolLM2, with LoRA on words", { ...SMOL, ...brief, lora_rank: 4, lr: 1e-3 }],
    ["SmolLM2, in full on offset tokens", { ...SMOL, ...brief, task: "tokens", lr: 1e-4 }],
  ]) {
    it(what, async () => {
      const run = await trainRun(new Args(settings), { out: scratch() });
      const model = run.model();
      const item = itemsOf(model, "eval").get(0);
      const { loss } = transformers({ folder: run.path("final_model"), item });
      assertClose(await model.meanLoss([item]), loss, 1e-4);
      if (settings.lora_rank) {
        const request = {
          folder: await fetchModel(settings.pretrained_model),
          ids: item.input_ids,
        };
        const [ours, adapted] = [
          logitsAt(model, request.ids),
          transformers({ ...request, adapter: run.path("final_model/adapter") }),
        ];
        assertClose(ours, adapted.logits, 1e-3, "PEFT's logits");
        assert.throws(() => assertClose(ours, transformers(request).logits, 1e-2));
      }
      model.dispose();
    });
  }
});
