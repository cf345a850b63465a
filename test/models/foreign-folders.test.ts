import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { evaluate, loadModel, loadPretrained, WordDataset } from "cot-icl-lab";
import { range } from "../../dist/base/collections.js";
import { FIXTURES, scratch, TINY_QWEN, WORDS } from "../helpers.ts";

function copyOf(source, files) {
  const folder = scratch();
  cpSync(source, folder, { recursive: true });
  for (const [name, content] of Object.entries(files))
    writeFileSync(
      join(folder, name),
      typeof content === "string" ? content : JSON.stringify(content),
    );
  return folder;
}

const CONFIG = JSON.parse(readFileSync(join(TINY_QWEN, "config.json"), "utf8"));
const load = (pretrained_model) => loadPretrained({ ...WORDS, pretrained_model, compile: false });

describe("another's model folder", () => {
  async function lossWithYarn(entries) {
    const rope_parameters = { rope_type: "yarn", rope_theta: 10_000, factor: 4, ...entries };
    const model = await load(copyOf(TINY_QWEN, { "config.json": { ...CONFIG, rope_parameters } }));
    const ids = range(150).map((i) => (7 * i) % 400);
    return model.meanLoss([{ input_ids: ids, labels: ids }]);
  }

  it("takes transformers' defaults, whether or not they are spelt out", async () => {
    const plain = await lossWithYarn({});
    const spelt = {
      original_max_position_embeddings: CONFIG.max_position_embeddings,
      beta_fast: 32,
      beta_slow: 1,
      partial_rotary_factor: 1,
    };
    assert.equal(await lossWithYarn(spelt), plain);
    assert.notEqual(await lossWithYarn({ original_max_position_embeddings: 100 }), plain);
  });

  it("is refused if it stores a tensor that would be ignored", () => {
    const source = join(FIXTURES, "biased-llama");
    const config = {
      ...JSON.parse(readFileSync(join(source, "config.json"), "utf8")),
      attention_bias: false,
    };
    assert.throws(() => loadModel(copyOf(source, { "config.json": config })), /proj\.bias/);
  });

  it("is not scored on a task that it never saw", async () => {
    await assert.rejects(evaluate(loadModel(join(FIXTURES, "llama"))), /not saved by this lab/);
  });

  it("is trained on text that begins with its generation prompt", async () => {
    const template =
      "{% for m in messages %}{{ m.role + ': ' + m.content + eos_token }}{% endfor %}{% if add_generation_prompt %}assistant: <hm>{% endif %}";
    const chat = (await load(copyOf(TINY_QWEN, { "chat_template.jinja": template }))).source.chat();
    const { messages } = new WordDataset(WORDS).get(0);
    assert.ok(
      chat.decode(chat.labelled(messages).input_ids).startsWith(chat.render(messages.slice(0, -1))),
    );
  });

  it("learns the first token of a reply that merges with the template's end", async () => {
    const pieces = ["</s>", "\n", " <", ...range(95).map((i) => String.fromCharCode(32 + i))];
    const folder = copyOf(join(FIXTURES, "biased-llama"), {
      "tokenizer.json": {
        added_tokens: [{ id: 0, content: "</s>", special: true }],
        ...{
          normalizer: null,
          pre_tokenizer: null,
          post_processor: null,
          decoder: { type: "Fuse" },
        },
        model: {
          type: "BPE",
          vocab: Object.fromEntries(pieces.map((piece, id) => [piece, id])),
          merges: [[" ", "<"]],
        },
      },
      "tokenizer_config.json": {
        eos_token: "</s>",
        chat_template:
          "{% for m in messages %}{{ m.role + ': ' + m.content + eos_token }}{% endfor %}{% if add_generation_prompt %}{{ 'assistant: ' }}{% endif %}",
      },
    });
    const chat = (await load(folder)).source.chat();
    const { labels } = chat.labelled(
      new WordDataset({ ...WORDS, cot_example_prob: 1 }).get(0).messages,
    );
    assert.match(chat.decode(labels.filter((id) => id >= 0)), /^ ?<\|im_start\|>think/);
  });
});
