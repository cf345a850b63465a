import assert from "node:assert/strict";
import {
  Args,
  attentionMaps,
  attentionPrecision,
  compare,
  Model,
  queryAttention,
  subspaceSimilarity,
  summarize,
  toCsv,
  tokenCoverage,
  tokenFrequencies,
  toRows,
  where,
  World,
} from "cot-icl-lab";
import { mean, sum } from "simple-statistics";
import { groupRows } from "../../dist/tables/rows.js";
import { assertClose, TINY } from "../helpers.ts";

describe("analyses of a model", () => {
  const args = new Args({
    ...TINY,
    vocab_size: 209,
    prompt_strategy: "cot_special_token",
    num_attention_heads: 4,
    num_key_value_heads: 2,
    n_eval_tasks: 1,
  });
  let model;
  before(() => void (model = new Model(args).initialize()));
  after(() => model.dispose());

  it("finds chance similarity in random embeddings, and 1 in a mix of E's columns", () => {
    const [random] = toRows(subspaceSimilarity(model));
    assert.equal(random.similarity_chance, 3 / 200);
    assert.ok(random.subspace_similarity < 0.06);

    const weights = model.weights();
    const table = weights["model.embed_tokens.weight"].values;
    new World(args)
      .embeddings()
      .slice(0, 200)
      .forEach(([a, b, c], token) =>
        table.set(
          [a + b, b - c, 2 * c].map((x) => 100 * x),
          16 * token,
        ),
      );
    const aligned = new Model(args).setWeights(weights);
    assertClose(toRows(subspaceSimilarity(aligned))[0].subspace_similarity, 1, 1e-3);
    aligned.dispose();
  });

  it("maps attention for every layer and head: causal, and summing to 1", () => {
    const rows = toRows(attentionMaps(model));
    const queries = groupRows(rows, ["layer", "head", "query"]);
    assert.equal(queries.length, 2 * 4 * 45);
    assert.ok(rows.every(({ query, key }) => key <= query));
    assertClose(
      queries.map((group) => sum(group.map((row) => row.weight))),
      queries.map(() => 1),
      1e-5,
    );
  });

  it("reads the query's attention, and its precision, off those maps", async () => {
    // The query is <in> x1 x2 </in> <think> y1 </think> <ans> y2 </ans> <eos>, from position 34.
    const maps = attentionMaps(model);
    const atAnswer = [35, 36, 39].map((key) =>
      mean(toRows(where(maps, { layer: 1, query: 41, key })).map((row) => row.weight)),
    );
    const { weights, dag, labels } = queryAttention(model);
    assertClose(weights[1], atAnswer, 1e-6);
    assert.deepEqual(labels, ["x1", "x2", "y1"]);
    const hit = Number(dag[1][0] === atAnswer.indexOf(Math.max(...atAnswer)));
    assert.deepEqual(toRows(await attentionPrecision(model)), [
      { attention_precision: hit, precision_chance: 1 / 3 },
    ]);
  });
});

describe("token statistics", () => {
  it("count every chain token once", () => {
    const settings = { vocab_size: 50, n_tasks: 10, n_examples: 3 };
    const rows = toRows(tokenFrequencies(settings));
    assert.equal(sum(rows.map((row) => row.count)), 60);
    assert.deepEqual(toRows(tokenCoverage(settings)), [
      { n_tasks: 10, coverage: rows.filter((row) => row.count > 0).length / 50 },
    ]);
  });
});

describe("frames", () => {
  const rows = [1, 2, 3].flatMap((seed) => [
    { seed, arm: "a-b", score: 10 * seed },
    { seed, arm: "c", score: 10 * seed - 1 },
    { seed, arm: "c", score: 10 * seed - 3 },
  ]);

  it("give a Student-t interval across seeds, not across rows", () => {
    const [first, second] = toRows(summarize(rows, "score", ["arm"]));
    assertClose(
      [first.mean, first.high - first.mean, second.mean, second.n],
      [20, (4.302653 * 10) / Math.sqrt(3), 18, 3],
      1e-5,
    );
  });

  it("compare within seeds", () => {
    assert.deepEqual(
      toRows(compare(rows, { value: "score", of: { arm: "a-b" }, minus: { arm: "c" } })),
      [{ mean: 2, low: 2, high: 2, n: 3 }],
    );
  });

  it("name a misspelt column", () =>
    assert.throws(() => summarize(rows, "scor"), /Did you mean "score"/));

  it("export text as text", () => {
    assert.equal(
      toCsv([{ "=a": "=1+1", b: -1, c: 'x,"y', d: Infinity }, { b: null }]),
      '\'=a,b,c,d\n\'=1+1,-1,"x,""y",Infinity\n,,,\n',
    );
  });
});
