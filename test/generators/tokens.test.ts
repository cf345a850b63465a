import assert from "node:assert/strict";
import { Args, Random, TokenizedDataset } from "cot-icl-lab";
import * as fc from "fast-check";
import { mean } from "simple-statistics";
import { chainTokenCounts, coverageRow } from "../../dist/analysis/coverage.js";
import { range } from "../../dist/base/collections.js";
import { ChainRule } from "../../dist/generators/chain.js";
import { NearestToken } from "../../dist/generators/nearest-token.js";
import { permutation } from "../../dist/generators/permutation.js";
import { Mlp } from "../../dist/generators/processors.js";
import { assertClose, dataSettings, referenceCases } from "../helpers.ts";

const SIGMA = {
  leaky_relu: (x) => (x > 0 ? x : x / 2),
  relu: (x) => Math.max(x, 0),
  silu: (x) => x / (1 + Math.exp(-x)),
  identity: (x) => x,
};
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** The definition, with no shortcut. */
function plainChain(embeddings, sigma, processors, dag, inputs) {
  const tokens = [...inputs];
  dag.forEach((parents, position) => {
    const process = (x) =>
      processors[position].reduce(
        (y, layer, i) => layer.map((row) => dot(row, i > 0 ? y.map(sigma) : y)),
        x,
      );
    const processed = parents.map((parent) => process(embeddings[tokens[parent]]));
    const h = processed[0].map((_, i) => sigma(mean(processed.map((vector) => vector[i]))));
    const scores = embeddings.map((row) => dot(h, row));
    tokens.push(scores.indexOf(Math.max(...scores)));
  });
  return tokens.slice(inputs.length);
}

describe("chain tokens", () => {
  it("match the reference's cases", () => {
    for (const {
      embeddings,
      processors,
      activation,
      reserved_token_ids,
      adj_list,
      examples,
    } of referenceCases("chains")) {
      const ordinary = embeddings.length - reserved_token_ids.length;
      const rule = new ChainRule(
        Float64Array.from(embeddings.flat()),
        embeddings[0].length,
        ordinary,
        activation,
      );
      const mlps = processors.map(
        (layers) =>
          new Mlp(
            layers.map((layer) => Float64Array.from(layer.flat())),
            activation,
          ),
      );
      for (const { input_tokens, chain_tokens } of examples)
        assert.deepEqual(rule.chain(input_tokens, adj_list, mlps), chain_tokens);
    }
  });

  it("follow the definition for any settings", () => {
    fc.assert(
      fc.property(dataSettings, fc.nat(1000), (settings, index) => {
        const dataset = new TokenizedDataset(settings);
        const embeddings = dataset.world
          .embeddings()
          .slice(0, dataset.args.enable_special_tokens ? -9 : undefined);
        const { examples, processors } = dataset.truth(index);
        for (const { input_tokens, chain_tokens } of examples) {
          assert.ok(input_tokens.every((token) => token < embeddings.length));
          assert.deepEqual(
            chain_tokens,
            plainChain(
              embeddings,
              SIGMA[settings.activation],
              processors,
              dataset.get(index).adj_list,
              input_tokens,
            ),
          );
        }
      }),
      { numRuns: 150 },
    );
  });

  it("are found by the index exactly as by a full scan, ties and zeros included", () => {
    fc.assert(
      fc.property(
        fc.oneof(fc.integer({ min: 1, max: 70 }), fc.constantFrom(1024, 5001)),
        fc.oneof(fc.integer({ min: 1, max: 12 }), fc.constantFrom(16, 17, 40, 41, 256)),
        // Rounding makes many ties, and cubing rows of very uneven length.
        fc.constantFrom(
          (x) => x,
          Math.round,
          Math.abs,
          Math.sign,
          (x) => x ** 3,
        ),
        fc.constantFrom(1, 1e-9, 1e9, 1e-200),
        (count, width, shape, scale) => {
          const random = new Random("embeddings", count, width);
          const nearest = new NearestToken(random.normals(count * width).map(shape), width, count);
          // Signs that repeat earn a shortlist.
          const forms = [(x) => x, (x) => Math.max(x, 0), Math.abs, (x) => -Math.abs(x)];
          for (const i of range(width > 17 ? 20 : 400)) {
            const h = random.normals(width).map((x) => scale * forms[i % 4](shape(x)));
            assert.equal(nearest.find(h), nearest.scanAll(h));
          }
        },
      ),
    );
  });

  it("cover as much of the vocabulary as the reference's", () => {
    for (const { config, seeds, coverage_mean, coverage_sd } of referenceCases("coverage")) {
      const ours = mean(
        range(12).map((seed) => {
          const args = new Args({ ...config, seed });
          return coverageRow(args, chainTokenCounts(args)).coverage;
        }),
      );
      assertClose(
        ours,
        coverage_mean,
        4 * coverage_sd * Math.sqrt(1 / seeds + 1 / 12),
        JSON.stringify(config),
      );
    }
  });
});

describe("a prompt's structure", () => {
  it("has drawn sizes and distinct, earlier parents", () => {
    fc.assert(
      fc.property(dataSettings, fc.nat(1000), (settings, index) => {
        const { adj_list, examples } = new TokenizedDataset(settings).task(index);
        const inputs = examples[0].input_tokens.length;
        assert.ok(
          settings.n_inputs.includes(inputs) &&
            settings.n_examples.includes(examples.length) &&
            settings.chain_length.includes(adj_list.length),
        );
        assert.ok(
          settings.n_parents.some((count) =>
            adj_list.every((parents) => new Set(parents).size === Math.min(count, inputs)),
          ),
        );
        adj_list.forEach((parents, position) =>
          assert.ok(Math.max(...parents) < inputs + position),
        );
      }),
    );
  });

  it("draws every set of parents equally often", () => {
    const { structures } = new TokenizedDataset({ n_inputs: 3, n_parents: 2, chain_length: 2 });
    const counts = Object.values(
      Object.groupBy(range(12_000), (index) => structures.get(index).adj_list[1].sort().join()),
    );
    assertClose(
      counts.map((group) => group.length),
      Array(6).fill(2000),
      150,
    );
  });

  it("is a line under the Markov strategy", () => {
    assert.deepEqual(
      new TokenizedDataset({ dag_strategy: "markov", n_inputs: 2, chain_length: 3 }).get(0)
        .adj_list,
      [[1], [2], [3]],
    );
  });

  it("shares the fixed DAG and the pool between splits and seeds of one world, and nothing else", () => {
    const settings = {
      world_seed: 5,
      n_parents: 2,
      n_examples: 3,
      ablation_fixed_dag: true,
      num_unique_H: 3,
    };
    const datasets = [
      new TokenizedDataset(settings),
      new TokenizedDataset(settings, "eval"),
      new TokenizedDataset({ ...settings, seed: 1 }),
    ];
    const distinct = (of) =>
      new Set(
        datasets
          .flatMap((dataset) => range(20).flatMap((i) => of(dataset, i)))
          .map((x) => JSON.stringify(x)),
      ).size;
    assert.equal(
      distinct((dataset, i) => [dataset.get(i).adj_list]),
      1,
    );
    assert.equal(
      distinct((dataset, i) => dataset.truth(i).processors),
      3,
    );
    assert.equal(
      distinct((dataset, i) => [dataset.get(i).input_ids]),
      60,
    );
  });

  it("does not depend on the order of access, or on the size of the dataset", () => {
    fc.assert(
      fc.property(dataSettings, (settings) => {
        const [forwards, backwards] = [
          new TokenizedDataset({ ...settings, n_tasks: 5 }),
          new TokenizedDataset({ ...settings, n_tasks: 1e12 }),
        ];
        assert.deepEqual([...forwards], [4, 3, 2, 1, 0].map((i) => backwards.get(i)).reverse());
        assert.throws(() => forwards.get(5), /prompts 0 to 4/);
      }),
    );
  });
});

describe("permutation", () => {
  it("hits every index once", () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 700 }), fc.nat(), (count, seed) => {
        assert.deepEqual(
          range(count)
            .map(permutation(count, new Random("shuffle", seed)))
            .sort((a, b) => a - b),
          range(count),
        );
      }),
    );
  });
});
