import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { converse, ROOT, useWorkspace } from "./workspace.ts";

describe("the kernel", () => {
  const workspace = useWorkspace();
  const IMPORTS =
    'import { Args, TokenizedDataset, evaluate, plot, toFrame, tokenCoverage, train } from "cot-icl-lab";';

  /** Each case is a request, its code, and what the answer has to match. */
  async function check(cases) {
    const answers = await converse(workspace.folder, [
      ["execute", IMPORTS],
      ...cases.map((each) => each.slice(0, 2)),
    ]);
    cases.forEach(([, code, expected], i) => {
      const answer = answers[i + 1];
      assert.match(
        answer?.text ?? [answer].flat()[0] ?? "",
        expected,
        `${code} gave ${JSON.stringify(answer)}`,
      );
    });
  }

  it("takes the TypeScript that a program takes", () => {
    const modern = join(workspace.folder, "node_modules", "modern");
    mkdirSync(modern, { recursive: true });
    writeFileSync(
      join(modern, "package.json"),
      '{ "type": "module", "exports": { "import": "./main.js" } }',
    );
    writeFileSync(join(modern, "main.js"), "export const seven = 7;");
    writeFileSync(
      join(workspace.folder, "local.ts"),
      "export const twice = (x: number): number => 2 * x;",
    );
    return check([
      [
        "execute",
        "Object.groupBy([2, 1, 3].toSorted(), (x) => (x % 2 ? 'odd' : 'even')).odd!.join()",
        /1,3/,
      ],
      [
        "execute",
        "for await (const x of (async function* () { yield 41; })()) console.log(x + 1);",
        /^42/,
      ],
      [
        "execute",
        'import { seven } from "modern"; import { twice } from "./local.ts"; twice(seven)',
        /^14/,
      ],
      [
        "execute",
        'import * as tf from "@tensorflow/tfjs-node-gpu"; tf.getBackend()',
        /^tensorflow/,
      ],
      [
        "execute",
        'import { DataFrame } from "danfojs-node"; toFrame([{ a: 1 }]) instanceof DataFrame',
        /^true/,
      ],
      ["execute", "toFrame([{ a: 1 }, { a: 3 }]).describe()", /mean +2\.0*\n/],
      [
        "execute",
        'toFrame([{ mode: "think" }, { mode: "free" }]).column("mode").eq("think").sum()',
        /^1/,
      ],
      [
        "execute",
        'const plain = { optimizer: "muon", n_inputs: [1, 2] }; new Args(plain).optimizer',
        /^muon/,
      ],
    ]);
  });

  it("answers mistakes", () =>
    check([
      ["execute", "results.head()", /results is not defined. Run the cells above/],
      ["execute", 'sweep("recipe")', /import \{ sweep \} from "cot-icl-lab"/],
      [
        "execute",
        "new Args({ learning_rate: 1 })",
        /^.{0,20}Unknown setting "learning_rate".{0,40}\blr\b.{0,10}$/s,
      ],
      ["execute", "const run = await train({ n_examples: 0 });", /n_examples is 0/],
      ["execute", "await evaluate(run)", /run has no value: the cell that sets it failed/],
      ["execute", "evaluate({}).head()", /await/],
    ]));

  it("completes names and strings, and explains calls and settings", () =>
    check([
      ["execute", "const dataset = new TokenizedDataset(new Args());", /^$/],
      ["complete", "new Args({ vocab_", /\{ vocab_size$/],
      ["complete", "dataset.get(0).adj", /\.adj_list$/],
      ["complete", "plot([], { yR", /yRange$/],
      ["complete", 'new Args({ optimizer: "mu', /: "muon$/],
      ["inspect", "tokenCoverage(|", /tokenCoverage\(settings/],
      ["inspect", "new Args({ n_par|ents: 1 })", /M: /],
    ]));
});

describe("each figure cell, alone in a fresh kernel,", function () {
  this.timeout(400_000);
  const folder = join(ROOT, "notebooks");
  // The tour and the experiment of your own are lessons, whose cells build on each other.
  for (const name of readdirSync(folder).filter((each) =>
    /^(?!01|08|09)\d\d.*\.ipynb$/.test(each),
  )) {
    it(`draws its figure in ${name}`, async () => {
      const sources = JSON.parse(readFileSync(join(folder, name), "utf8"))
        .cells.filter(
          ({ outputs, metadata }) =>
            !metadata.tags?.includes("live") && outputs?.some(({ data }) => data?.["image/png"]),
        )
        .map(({ source }) => source.join(""));
      assert.ok(sources.length > 0);
      const drain = async () => {
        for (let source; (source = sources.pop());) {
          const [{ status, text }] = await converse(folder, [["execute", source]]);
          assert.equal(status, "ok", `${source}\n${text}`);
          assert.match(text, /Figure: /);
        }
      };
      await Promise.all([drain(), drain()]);
    });
  }
});
