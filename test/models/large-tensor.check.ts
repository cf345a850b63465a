/** `npm run test:large-tensor`: a tensor of over 2 GiB is saved and loaded. It needs about 12 GiB of memory. */
import assert from "node:assert/strict";
import { Args, loadModel, Model, saveModel } from "cot-icl-lab";
import { scratch } from "../helpers.ts";

const NAME = "model.embed_tokens.weight";
const shape = {
  vocab_size: 152_064,
  hidden_size: 3584,
  intermediate_size: 8,
  num_hidden_layers: 1,
  num_attention_heads: 2,
  head_dim: 4,
};
const fingerprint = (model) => {
  const { values } = model.lazyWeights()[NAME];
  assert.ok(values.byteLength > 2 ** 31);
  return values.reduce((total, value, i) => total + value * (1 + (i % 1009)), 0);
};

const folder = scratch();
const model = new Model(new Args({ ...shape, compile: false })).initialize();
const saved = fingerprint(model);
saveModel(model, folder);
model.dispose();
assert.notEqual(saved, 0);
assert.equal(fingerprint(loadModel(folder)), saved);
console.log("An embedding of Qwen2.5-7B's size came back as it was saved.");
