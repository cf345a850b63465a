import assert from "node:assert/strict";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Args, loadModel, loadPretrained, WordDataset } from "cot-icl-lab";
import * as fc from "fast-check";
import { ModelFolder } from "../../dist/huggingface/model-folder.js";
import { readReply } from "../../dist/prompts/word-dataset.js";
import { assertClose, FIXTURES, logitsAt, scratch, TINY_QWEN, WORDS } from "../helpers.ts";

const expected = JSON.parse(readFileSync(join(FIXTURES, "pretrained.json"), "utf8"));

describe("a model from the hub's forms, against transformers", () => {
  for (const [what, folder, logits] of [
    ["Qwen2: bfloat16 shards, an untied head, YaRN", TINY_QWEN, expected.qwen_logits],
    [
      "Llama: float16, biases, linear scaling",
      join(FIXTURES, "biased-llama"),
      expected.llama_logits,
    ],
  ]) {
    it(`gives the same logits for ${what}`, async () => {
      const token_offset = 0;
      for (const model of [
        loadModel(folder),
        await loadPretrained({ pretrained_model: folder, token_offset }),
      ]) {
        assertClose(logitsAt(model, expected.input_ids), logits, 1e-4);
        model.dispose();
      }
    });
  }

  it("has a random twin of the same shape, whose weights follow the seed", async () => {
    const weightsOf = async (changes) => {
      const model = await loadPretrained({ ...WORDS, compile: false, ...changes });
      const { "lm_head.weight": head } = model.weights();
      model.dispose();
      return head;
    };
    const twin = await weightsOf({ pretrained_weights: false });
    assert.deepEqual(twin.shape, [420, 32]);
    assert.notDeepEqual(twin, await weightsOf({}));
    assert.deepEqual(twin, await weightsOf({ pretrained_weights: false }));
    assert.notDeepEqual(twin, await weightsOf({ pretrained_weights: false, seed: 1 }));
  });
});

describe("a chat", () => {
  const chat = new ModelFolder(TINY_QWEN).chat();

  it("has transformers' text, ids and assistant mask", () => {
    const { messages, text, input_ids, labels } = expected;
    assert.equal(chat.render(messages), text);
    assert.deepEqual(chat.labelled(messages), { input_ids, labels });
  });

  it("is labelled on exactly the replies, from which the chain can be read back", () => {
    const sizes = fc.record({
      seed: fc.nat(),
      word_length: fc.integer({ min: 1, max: 9 }),
      chain_length: fc.integer({ min: 1, max: 4 }),
    });
    fc.assert(
      fc.property(sizes, (settings) => {
        const dataset = new WordDataset({ ...WORDS, ...settings, cot_example_prob: 1 });
        const { labels } = chat.labelled(dataset.get(0).messages);
        const replies = chat.decode(labels.filter((id) => id >= 0)).split("<|im_end|>");
        assert.equal(replies.pop(), "");
        assert.ok(replies.every((reply) => reply.startsWith("<|im_start|>think")));
        assert.deepEqual(
          replies.map(readReply).map(({ steps, answer }) => [...steps, answer]),
          dataset.truth(0).examples.map(({ chain_words }) => chain_words),
        );
      }),
    );
  });

  for (const [reply, answer] of [
    ["\\boxed{abc} or rather \\boxed{ def }.", "def"],
    ["$\\boxed{\\text{abc}}$", "abc"],
    ["The answer is abc.", null],
    ["\\boxed{abc", null],
    ["Put the answer in \\boxed{}.", null],
  ]) {
    it(`reads ${answer} in ${reply}`, () => assert.equal(readReply(reply).answer, answer));
  }
});

describe("a pretrained model that cannot be used", () => {
  function copyWith(changes, ...removed) {
    const folder = scratch();
    cpSync(TINY_QWEN, folder, { recursive: true });
    const config = { ...new ModelFolder(folder).config, ...changes };
    writeFileSync(join(folder, "config.json"), JSON.stringify(config));
    for (const name of removed) rmSync(join(folder, name));
    return folder;
  }

  for (const [folder, message] of [
    [copyWith({ model_type: "gpt2" }), /model_type is "gpt2"; it must be llama, qwen2 or qwen3/],
    [
      copyWith({
        use_sliding_window: true,
        sliding_window: 4,
        max_window_layers: 0,
        layer_types: undefined,
      }),
      /use_sliding_window is true/,
    ],
    [copyWith({ quantization_config: { bits: 4 } }), /quantization_config/],
    [copyWith({ rope_parameters: { rope_type: "longrope" } }), /config.json: .*"longrope"/],
    [copyWith({ num_hidden_layers: 3 }), /layers.2.input_layernorm.weight is missing/],
    [copyWith({}, "model-00002-of-00002.safetensors"), /has no model-00002-of-00002/],
    ["test/fixtures", /pretrained_model is "test\/fixtures"; it must be a folder with/],
    [join(scratch(), "absent"), /must be a folder with a config.json, or a hub name/],
  ]) {
    it(`is refused: ${message.source}`, () =>
      assert.rejects(
        loadPretrained({ ...WORDS, compile: false, pretrained_model: folder }),
        message,
      ));
  }

  it("is refused for words if it has no chat template", () => {
    assert.throws(
      () => new ModelFolder(copyWith({}, "chat_template.jinja")).chat(),
      /no chat template/,
    );
  });

  it("is refused with settings that it decides, as its own settings are without it", () => {
    assert.throws(() => new Args({ ...WORDS, hidden_size: 64 }), /hidden_size cannot be set/);
    assert.throws(() => new Args({ lora_rank: 4 }), /lora_rank has no effect without/);
  });
});
