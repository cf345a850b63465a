import assert from "node:assert/strict";
import { Args } from "cot-icl-lab";
import * as fc from "fast-check";
import { mean } from "simple-statistics";
import { listOf, range } from "../../dist/base/collections.js";
import { boundsOf } from "../../dist/evaluation/bounds.js";
import { BayesPredictor } from "../../dist/evaluation/posterior.js";
import { Questions } from "../../dist/evaluation/questions.js";
import { assertClose } from "../helpers.ts";

const contextOf = (settings, dropped = 0) => ({
  args: new Args(settings),
  dropped,
  order: "random",
});
const questionsOf = (settings, dropped = 0) => new Questions(contextOf(settings, dropped));
const evidenceOf = ({ demonstrations, query }) => ({ demonstrations, inputs: query.input_tokens });
const crossed = (lists) =>
  lists.reduce(
    (sofar, list) => sofar.flatMap((head) => list.map((value) => [...head, value])),
    [[]],
  );

/** Tries every DAG and every assignment of processors against the visible tokens. */
function bruteForce({ args, world }, { demonstrations, query }, steps) {
  const inputs = query.input_tokens.length;
  const odds = Array(args.vocab_size).fill(0);
  for (const [parents, length] of crossed([args.n_parents, args.chain_length].map(listOf))) {
    const parentSets = (nodes) =>
      range(2 ** nodes)
        .map((bits) => range(nodes).filter((node) => (bits >> node) & 1))
        .filter((set) => set.length === Math.min(parents, inputs));
    const dags = crossed(range(length).map((position) => parentSets(inputs + position)));
    const hypotheses = crossed([
      dags,
      crossed(range(length).map(() => range(args.num_unique_H).map((i) => world.pooled(i)))),
    ]);
    for (const [dag, processors] of hypotheses) {
      const chainOf = ({ input_tokens }) => world.rule.chain(input_tokens, dag, processors);
      const visible = (chain, { shows_chain }) => String(shows_chain ? chain : chain.at(-1));
      if (
        demonstrations.every(
          (example) =>
            visible(chainOf(example), example) === visible(example.chain_tokens, example),
        )
      ) {
        const chain = chainOf(query);
        if (!steps) odds[chain.at(-1)] += 1 / hypotheses.length;
        else if (length > steps.length && steps.every((token, i) => token === chain[i]))
          odds[chain[steps.length]] += 1 / hypotheses.length;
      }
    }
  }
  return odds.map((each) => each / odds.reduce((a, b) => a + b));
}

describe("the ceiling", () => {
  it("equals brute force on small worlds, with chains shown, hidden or mixed", () => {
    const worlds = fc.record({
      seed: fc.nat(),
      vocab_size: fc.integer({ min: 12, max: 16 }),
      n_dims: fc.constant(3),
      n_inputs: fc.constantFrom([1, 2], [3]),
      n_parents: fc.constantFrom([1], [2], [1, 2]),
      chain_length: fc.constantFrom([1], [3], [1, 2]),
      n_examples: fc.integer({ min: 1, max: 4 }),
      num_unique_H: fc.integer({ min: 1, max: 3 }),
      prompt_strategy: fc.constantFrom(
        "cot",
        "standard",
        "cot_special_token",
        "hybrid_special_token",
      ),
      eval_cot_example_prob: fc.constant(0.5),
    });
    fc.assert(
      fc.property(worlds, fc.nat(2), (settings, dropped) => {
        const questions = questionsOf(
          settings,
          settings.prompt_strategy.endsWith("token") ? dropped : 0,
        );
        const posterior = new BayesPredictor(questions.dataset).posterior(
          evidenceOf(questions.get(0)),
        );
        assertClose(
          range(settings.vocab_size).map((token) => posterior.get(token) ?? 0),
          bruteForce(questions.dataset, questions.get(0)),
          1e-9,
        );
        const question = questions.get(0);
        for (const known of range(question.query.chain_tokens.length)) {
          const steps = question.query.chain_tokens.slice(0, known);
          const next = new BayesPredictor(questions.dataset).posterior({
            ...evidenceOf(question),
            steps,
          });
          assertClose(
            range(settings.vocab_size).map((token) => next.get(token) ?? 0),
            bruteForce(questions.dataset, question, steps),
            1e-9,
          );
        }
      }),
      { numRuns: 150 },
    );
  });

  const HARD = {
    vocab_size: 30,
    n_dims: 4,
    n_inputs: 3,
    n_parents: 2,
    chain_length: 2,
    n_examples: 2,
    num_unique_H: 4,
    n_eval_tasks: 2000,
  };

  it("is the accuracy that its own predictions reach, and falls when chains are hidden", async () => {
    const questions = questionsOf(HARD);
    const predictor = new BayesPredictor(questions.dataset);
    const hits = [...questions.chunks()].flat().map((question) => {
      const [[guess]] = [...predictor.posterior(evidenceOf(question))].sort((a, b) => b[1] - a[1]);
      return Number(guess === question.query.chain_tokens.at(-1));
    });
    const { floor, ceiling } = await boundsOf(contextOf(HARD));
    assertClose(mean(hits), ceiling, 0.03);
    assert.ok(
      floor < ceiling &&
        ceiling < (await boundsOf(contextOf({ ...HARD, prompt_strategy: "cot" }))).ceiling,
    );
  });

  it("is 1 when the world leaves nothing unknown", async () => {
    assert.equal(
      (
        await boundsOf(
          contextOf({ ...HARD, n_eval_tasks: 5, num_unique_H: 1, ablation_fixed_dag: true }),
        )
      ).ceiling,
      1,
    );
  });

  it("says why it cannot be had, and never guesses", async () => {
    for (const [changes, reason] of [
      [{ num_unique_H: null }, /endless/],
      [{ num_unique_H: 100 }, /over 20,000 hypotheses/],
      [{ n_inputs: 60, n_parents: 30 }, /over 20,000/],
    ]) {
      const { ceiling, no_ceiling } = await boundsOf(
        contextOf({ ...HARD, n_eval_tasks: 5, ...changes }),
      );
      assert.equal(ceiling, null);
      assert.match(no_ceiling, reason);
    }
  });
});

describe("the blind ceiling", () => {
  const TASK = {
    vocab_size: 14,
    n_dims: 3,
    n_inputs: 3,
    n_parents: 1,
    chain_length: 2,
    num_unique_H: 2,
    n_eval_tasks: 30,
  };

  it("equals brute force with no demonstrations, and lies below the ceiling", async () => {
    const questions = questionsOf(TASK);
    const best = range(30).map((i) =>
      Math.max(...bruteForce(questions.dataset, { ...questions.get(i), demonstrations: [] })),
    );
    const { blind, ceiling } = await boundsOf(contextOf(TASK));
    assertClose(blind, mean(best), 1e-9);
    assert.ok(blind < ceiling);
  });

  it("lets the predictor know a length that the evaluator gives away", async () => {
    const lengths = {
      ...TASK,
      num_unique_H: 1,
      n_inputs: 1,
      dag_strategy: "markov",
      chain_length: [1, 2],
      n_examples: 1,
    };
    assert.equal((await boundsOf(contextOf({ ...lengths, prompt_strategy: "cot" }))).ceiling, 1);
    assert.ok((await boundsOf(contextOf({ ...lengths, prompt_strategy: "standard" }))).ceiling < 1);
  });
});

describe("the floor", () => {
  it("is at least the accuracy of repeating the context's answer", async () => {
    const settings = { vocab_size: 200, n_dims: 3, n_examples: 2, n_eval_tasks: 1000 };
    const questions = questionsOf(settings);
    const repeats = [...questions.chunks()]
      .flat()
      .map(({ demonstrations: [first], query }) =>
        Number(first.chain_tokens[1] === query.chain_tokens[1]),
      );
    const { floor } = await boundsOf(contextOf(settings));
    assert.ok(floor >= mean(repeats) - 1e-12 && floor < 0.6 && mean(repeats) > 0.1);
  });
});
