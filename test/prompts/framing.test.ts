import assert from "node:assert/strict";
import {
  Args,
  dropChains,
  offsetTokens,
  Random,
  specialTokens,
  TokenizedDataset,
  WordDataset,
} from "cot-icl-lab";
import * as fc from "fast-check";
import { wordChain } from "../../dist/generators/words.js";
import { joinExamples } from "../../dist/prompts/item.js";
import { PROMPT_STRATEGIES } from "../../dist/prompts/strategies.js";
import { dataSettings, referenceCases } from "../helpers.ts";

function framed({ vocab_size, prompt_strategy, examples, shows_chain = [] }) {
  const tokens = specialTokens(vocab_size);
  const parts = examples.map((example, i) =>
    PROMPT_STRATEGIES[prompt_strategy](example, { coin: shows_chain[i], tokens }),
  );
  return joinExamples(prompt_strategy.endsWith("token") ? [tokens.bos] : [], parts, []);
}

describe("framing", () => {
  it("matches the reference's cases", () => {
    for (const reference of referenceCases("prompts")) {
      const ids = Object.entries(specialTokens(reference.vocab_size)).map(([name, id]) => [
        `${name}_token_id`,
        id,
      ]);
      const ours = { ...framed(reference), ...Object.fromEntries(ids) };
      for (const [field, value] of Object.entries(reference.expected))
        assert.deepEqual(ours[field], value, field);
    }
  });

  it("shows the same examples under every strategy, and labels only the replies", () => {
    fc.assert(
      fc.property(dataSettings, fc.nat(100), (settings, index) => {
        const dataset = new TokenizedDataset(settings);
        const special = dataset.args.enable_special_tokens;
        const { examples } = dataset.truth(index);
        const twin = new TokenizedDataset({
          ...settings,
          prompt_strategy: special ? "cot_special_token" : "cot",
        });
        assert.deepEqual(twin.truth(index).examples, examples);

        const {
          input_ids,
          labels,
          attention_mask,
          cot_eval,
          num_cot_examples,
          num_standard_examples,
        } = dataset.get(index);
        assert.deepEqual([...cot_eval.input_ids, ...cot_eval.last_example_cot], input_ids);
        assert.deepEqual(
          attention_mask,
          input_ids.map(() => 1),
        );
        assert.equal(num_cot_examples + num_standard_examples, examples.length);
        assert.ok(labels.every((label, i) => label === -100 || label === input_ids[i]));
        const { input_start, input_end } = dataset.tokens;
        const questions = examples.flatMap(({ input_tokens }) =>
          special ? [input_start, ...input_tokens, input_end] : input_tokens,
        );
        assert.deepEqual(
          input_ids.filter((_, i) => labels[i] === -100),
          questions,
        );
      }),
    );
  });
});

describe("transformations", () => {
  const dataset = new TokenizedDataset({
    vocab_size: 30,
    n_examples: 6,
    prompt_strategy: "cot_special_token",
  });

  it("drop chains as the reference does", () => {
    const drops = referenceCases("prompts").flatMap((reference) =>
      Object.entries(reference.cot_eval_after_drop ?? {}).map((drop) => [reference, ...drop]),
    );
    assert.equal(drops.length, 12);
    for (const [reference, name, ids] of drops) {
      const [order, count] = name.split("_k=");
      const item = dropChains(framed(reference), specialTokens(reference.vocab_size), {
        order,
        count: Number(count),
      });
      assert.deepEqual(item.cot_eval.input_ids, ids, name);
    }
  });

  it("drop a random k so that the result is a hybrid prompt, and never the query's", () => {
    fc.assert(
      fc.property(fc.nat(8), fc.nat(), (count, seed) => {
        const item = dropChains(dataset.get(0), dataset.tokens, {
          count,
          random: new Random("drop", seed),
        });
        const shows_chain = item.input_ids.flatMap((id, i) =>
          id === dataset.tokens.input_end
            ? item.input_ids[i + 1] === dataset.tokens.think_start
            : [],
        );
        assert.equal(item.num_standard_examples, Math.min(count, 5));
        assert.ok(shows_chain[5]);
        const { examples } = dataset.truth(0);
        assert.deepEqual(
          { ...item, adj_list: [] },
          framed({
            vocab_size: 30,
            prompt_strategy: "hybrid_special_token",
            examples,
            shows_chain,
          }),
        );
      }),
    );
  });

  it("offset every id but -100", () => {
    const [item, moved] = [dataset.get(0), offsetTokens(dataset.get(0), 1000)];
    assert.deepEqual(
      moved.labels,
      item.labels.map((label) => (label < 0 ? label : label + 1000)),
    );
    assert.deepEqual(
      [...moved.cot_eval.input_ids, ...moved.cot_eval.last_example_cot],
      item.input_ids.map((id) => id + 1000),
    );
  });
});

describe("words", () => {
  it("match the reference's cases", () => {
    for (const {
      input_words,
      adj_list,
      char_offset,
      intermediate_words,
      answer_word,
    } of referenceCases("symbolic")) {
      assert.deepEqual(wordChain(input_words, adj_list, char_offset), [
        ...intermediate_words,
        answer_word,
      ]);
    }
  });

  it("have their own defaults, and are framed as a chat", () => {
    const dataset = new WordDataset({ prompt_strategy: "cot" });
    const { messages, answer } = dataset.get(0);
    const {
      input_words,
      chain_words: [first, second, last],
    } = dataset.truth(0).examples[39];
    assert.deepEqual(
      [dataset.length, messages.length, messages[0].role, answer],
      [1000, 81, "system", last],
    );
    assert.ok(
      input_words.every((word) => /^[a-z]{8}$/.test(word) && messages[79].content.includes(word)),
    );
    const direct = `<|im_start|>final answer\n\\boxed{${last}}`;
    assert.deepEqual(messages[80], {
      role: "assistant",
      content: `<|im_start|>think\nStep 1: ${first}\nStep 2: ${second}\n${direct}`,
    });
    assert.equal(new WordDataset().get(0).messages[80].content, direct);
  });

  it("share the DAG and the coins with the token task", () => {
    const args = new Args({
      n_parents: 2,
      chain_length: 3,
      cot_example_prob_recipe_info: { alpha: 1 },
    });
    for (const index of [0, 1, 2]) {
      const [{ adj_list, framed }, chat] = [
        new TokenizedDataset(args).prompt(index),
        new WordDataset(args).get(index),
      ];
      assert.deepEqual(
        chat.adj_list,
        adj_list.map((parents) => parents.toSorted()),
      );
      const replies = chat.messages.filter(({ role }) => role === "assistant");
      assert.deepEqual(
        replies.map(({ content }) => content.includes("Step 1")),
        framed.map(({ shows_chain }) => shows_chain),
      );
    }
  });

  it("are refused if they would grow without bound", () => {
    assert.throws(() => new WordDataset({ n_parents: 4, chain_length: 60 }), /words grow to/);
  });
});
