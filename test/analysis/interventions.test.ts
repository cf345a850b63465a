import assert from "node:assert/strict";
import * as tf from "@tensorflow/tfjs-core";
import {
  activationPatching,
  Args,
  dagRecovery,
  evaluate,
  faithfulness,
  headAblation,
  logitLens,
  Model,
  modelOf,
  parentProbes,
  posteriorKl,
  promptPairs,
  TokenizedDataset,
  toRows,
} from "cot-icl-lab";
import * as fc from "fast-check";
import { mean } from "simple-statistics";
import { range } from "../../dist/base/collections.js";
import { assertClose, dataSettings, TINY } from "../helpers.ts";

const TASK = {
  ...TINY,
  n_inputs: 3,
  n_parents: 2,
  chain_length: 3,
  prompt_strategy: "cot_special_token",
};

describe("the counterfactual", () => {
  it("equals the chain worked out anew, one step at a time, with one node held fixed", () => {
    fc.assert(
      fc.property(dataSettings, fc.nat(), fc.nat(2), (settings, place, token) => {
        const dataset = new TokenizedDataset(settings);
        const { examples, adj_list, processors } = dataset.task(0);
        const inputs = examples.at(-1).input_tokens;
        const held = place % (inputs.length + adj_list.length);
        const nodes = inputs.map((own, node) => (node === held ? token : own));
        adj_list.forEach((parents, position) => {
          const [own] = dataset.world.rule.chain([...nodes], [parents], [processors[position]]);
          nodes.push(nodes.length === held ? token : own);
        });
        assert.deepEqual(dataset.counterfactual(0, held, token), nodes.slice(inputs.length));
      }),
    );
  });
});

describe("an intervention", () => {
  let model;
  before(() => void (model = new Model(new Args(TASK)).initialize()));
  after(() => model.dispose());

  it("is made on pairs that differ in one token, and so in their answer", () => {
    const pairs = promptPairs(TASK, { count: 20 });
    assert.ok(pairs.length > 10);
    for (const { ids, corrupted, answer, corrupted_answer } of pairs) {
      assert.equal(ids.filter((id, place) => id !== corrupted[place]).length, 1);
      assert.notEqual(answer, corrupted_answer);
    }
  });

  for (const [by, activation] of [
    ["position", "hook_resid_pre"],
    ["head", "attn.hook_z"],
    ["layer", "hook_attn_out"],
  ]) {
    it(`by ${by} gives what whole passes with a hook give`, async () => {
      const pairs = promptPairs(TASK, { count: 3 });
      const rows = toRows(await activationPatching(model, { by, count: 3 }));
      assert.ok(rows.length >= 2);
      for (const { layer, head, offset, parent, logit_difference } of rows) {
        const name = `blocks.${layer}.${activation}`;
        const leads = [];
        for (const { ids, corrupted, answer, corrupted_answer } of pairs.filter(
          (pair) => !parent || pair.parent === parent,
        )) {
          const { cache } = await model.runWithCache([ids], { names: name });
          const [size, chosen] = {
            position: [ids.length, ids.length + offset],
            head: [2, head],
            layer: [1, 0],
          }[by];
          const mask = tf.tensor(range(size).map((i) => [Number(i === chosen)]));
          const hooks = { [name]: (x) => tf.add(x, tf.mul(tf.sub(cache[name], x), mask)) };
          const last = (await model.logits([corrupted], { hooks })).arraySync()[0].at(-1);
          leads.push(last[answer] - last[corrupted_answer]);
        }
        assertClose(logit_difference, mean(leads), 1e-4);
      }
    });
  }

  it("that removes a head costs what zeroing its columns of the output projection costs", async () => {
    const plain = new Model(new Args({ ...TASK, prompt_strategy: "cot" })).initialize();
    const firstLoss = async () => toRows(await evaluate(plain, { count: 12 }))[0].loss_at_1;
    const [rows, intact] = [toRows(await headAblation(plain, { count: 12 })), await firstLoss()];
    const weights = structuredClone(plain.weights());
    for (const { layer, head, loss_increase } of rows.filter(({ position }) => position === 1)) {
      const name = `model.layers.${layer}.self_attn.o_proj.weight`;
      const { shape, values } = weights[name];
      const headOf = (i) => Math.floor((i % shape[1]) / plain.shape.head_dim);
      const kept = values.map((value, i) => (headOf(i) === head ? 0 : value));
      plain.setWeights({ ...weights, [name]: { shape, values: kept } });
      assert.ok(Math.abs(loss_increase) > 1e-4);
      assertClose(loss_increase, (await firstLoss()) - intact, 1e-5);
    }
    plain.dispose();
  });

  it("shows in the lens's last layer what the model itself scores", async () => {
    const plain = new Model(new Args({ ...TASK, prompt_strategy: "cot" })).initialize();
    const rows = toRows(await logitLens(plain, { count: 12 }));
    const [scores] = toRows(await evaluate(plain));
    const first = rows.find(({ layer, position }) => layer === 1 && position === 1);
    assertClose(first.loss, scores.loss_at_1, 1e-4);
  });
});

describe("the recorded recipe model", () => {
  let model;
  before(async () => void (model = await modelOf("recipe", { alpha: 2 })));
  after(() => model.dispose());

  it("scores as it does in evaluation until a thought is edited", async () => {
    const options = { count: 200, chain_length: 3 };
    const rows = toRows(await faithfulness(model, { ...options, edits: ["none", "corrupt"] }));
    const [{ accuracy }] = toRows(await evaluate(model, { ...options, modes: ["think"] }));
    const at = (edit, thought) => rows.find((row) => row.edit === edit && row.thought === thought);
    assert.equal(at("none", 0).accuracy, accuracy);
    assert.ok(at("corrupt", 1).accuracy < accuracy - 0.1);
  });

  it("holds the parents where a probe can read them, and an untrained one does not", async () => {
    const untrained = new Model(model.args).initialize();
    const bestLead = async (each) =>
      Math.max(
        ...toRows(await parentProbes(each, { count: 400 })).map(
          ({ precision, chance }) => precision - chance,
        ),
      );
    assert.ok((await bestLead(model)) > 0.4);
    assert.ok((await bestLead(untrained)) < 0.15);
    untrained.dispose();
  });

  it("comes nearer the posterior than an untrained one, whose DAG no method finds", async () => {
    const untrained = new Model(model.args).initialize();
    const divergence = async (each) =>
      mean(toRows(await posteriorKl(each, { count: 30 })).map(({ kl }) => kl));
    assert.ok((await divergence(model)) < (await divergence(untrained)) / 3);
    const leads = toRows(await dagRecovery(untrained, { count: 100, methods: ["attention"] })).map(
      ({ precision, chance }) => precision - chance,
    );
    assertClose(mean(leads), 0, 0.08);
    untrained.dispose();
  });
});

describe("novel tasks", () => {
  it("use DAGs that training never meets", () => {
    const args = new Args({ ...TASK, held_out_dags: 0.3 });
    const dagsOf = (dataset) =>
      new Set(range(300).map((index) => JSON.stringify(dataset.task(index).adj_list)));
    const big = args.with({ n_tasks: 300, n_eval_tasks: 300 });
    const [seen, unseen] = [
      new TokenizedDataset(big),
      new TokenizedDataset(big, "eval", { dags: true }),
    ].map(dagsOf);
    assert.ok(unseen.size > 10);
    assert.equal(seen.intersection(unseen).size, 0);
  });

  it("use processors from outside the pool", () => {
    const args = new Args({
      ...TASK,
      num_unique_H: 1,
      ablation_fixed_dag: true,
      n_inputs: 1,
      n_parents: 1,
    });
    const agreement = (unseen) => {
      const dataset = new TokenizedDataset(args, "eval", unseen);
      const pooled = range(3).map(() => dataset.world.pooled(0));
      return mean(
        range(12).map((index) => {
          const {
            examples: [{ input_tokens, chain_tokens }],
            adj_list,
          } = dataset.task(index);
          return Number(
            String(dataset.world.rule.chain(input_tokens, adj_list, pooled)) ===
              String(chain_tokens),
          );
        }),
      );
    };
    assert.equal(agreement(), 1);
    assert.ok(agreement({ processors: true }) < 0.3);
  });
});
