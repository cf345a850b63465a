import assert from "node:assert/strict";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { TokenizedDataset } from "cot-icl-lab";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

describe("a dataset", () => {
  it("keeps its memory flat over a million prompts", () => {
    const dataset = new TokenizedDataset({
      vocab_size: 64,
      n_dims: 2,
      n_inputs: 1,
      n_parents: 1,
      chain_length: 1,
      n_examples: 1,
      n_tasks: 1e6,
      num_unique_H: 1e6,
      cot_example_prob_recipe_info: { alpha: 2 },
    });
    const held = [];
    for (let index = 0; index < dataset.length; index++) {
      dataset.get(index);
      if (index !== 100_000 && index !== dataset.length - 1) continue;
      collectGarbage();
      held.push(process.memoryUsage().heapUsed);
    }
    assert.ok(held[1] - held[0] < 3e6, `grew by ${held[1] - held[0]} bytes`);
  });
});
