import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { judgeClaims } from "cot-icl-lab";
import { CARDS } from "../../dist/papers/cards/index.js";
import { verdictOf } from "../../dist/papers/claims/verdicts.js";
import { expandCard } from "../../dist/sweeps/card.js";
import { dryRunRows } from "../../dist/sweeps/dry-run.js";
import { lookUpAll } from "../../dist/sweeps/lookup.js";
import { readResult, recordedResultPath, tidyRows } from "../../dist/sweeps/results.js";
import { sweepJobs } from "../../dist/sweeps/sweep.js";
import { cli, ROOT, scratch } from "../helpers.ts";
import { DOCS, readmeFigures } from "./readme-figures.ts";

describe("the papers' cards", () => {
  const laptopJobs = CARDS.flatMap((card) => expandCard(card));

  it("all run at smoke scale, from an empty store", async function () {
    this.timeout(400_000);
    const settings = { output_base_dir: scratch() };
    const jobs = CARDS.flatMap((card) => expandCard(card, { scale: "smoke", settings }));
    const { rows, failures } = await sweepJobs(jobs, { retrain: true });
    assert.deepEqual(failures, []);
    assert.ok(
      rows.length >= jobs.length &&
        rows.every(
          (row) =>
            (row.accuracy ??
              row.coverage ??
              row.share_attended ??
              row.weight ??
              row.precision ??
              row.kl ??
              Math.abs(row.logit_difference)) >= 0,
        ),
    );
  });

  it("all pass a dry run at the papers' scale", () => {
    const jobs = CARDS.flatMap((card) => expandCard(card, { scale: "paper" }));
    const rows = dryRunRows(
      jobs,
      jobs.map(() => ({ status: "to run" })),
    );
    // A model that is still on the hub has no estimate.
    assert.ok(rows.every(({ seconds }, i) => seconds > 0 || jobs[i].args.pretrained_model));
    // TF-4 at V = 1024.
    assert.ok(rows.some(({ parameters, steps }) => parameters === 245_385_216 && steps === 50_000));
  });

  it("have every laptop run recorded, and data/ has none that no card uses", async () => {
    const findings = await lookUpAll(laptopJobs);
    assert.deepEqual(
      laptopJobs.filter((_, i) => findings[i].status !== "recorded").map(({ labels }) => labels),
      [],
    );
    const upcoming = CARDS.filter(({ scales }) => scales?.upcoming).flatMap((card) =>
      expandCard(card, { scale: "upcoming" }),
    );
    const keys = new Set(
      [...laptopJobs, ...upcoming].map((job) => basename(recordedResultPath(job), ".jsonl")),
    );
    const shipped = ["results", "models"].flatMap((folder) =>
      readdirSync(join(ROOT, "data", folder)),
    );
    assert.deepEqual(
      shipped.filter((name) => !keys.has(basename(name, ".jsonl"))),
      ["tiny-qwen2"],
    );
  });

  it("give the figures that the README shows", async () => {
    for (const [name, figure] of Object.entries(await readmeFigures()))
      assert.ok(
        figure.toSvg() === readFileSync(join(DOCS, name), "utf8"),
        "Run: npx cot-icl node test/papers/readme-figures.ts",
      );
  });

  it("have no recorded model above its ceiling by more than sampling error", () => {
    const rows = laptopJobs
      .flatMap((job) => tidyRows(job, readResult(recordedResultPath(job))))
      .filter(({ ceiling }) => typeof ceiling === "number");
    assert.ok(rows.length > 1000);
    // Five standard errors of 500 prompts, since there are thousands of rows.
    assert.deepEqual(
      rows.filter(
        ({ accuracy, ceiling }) =>
          accuracy > ceiling + 5 * Math.sqrt((ceiling * (1 - ceiling)) / 500) + 1e-9,
      ),
      [],
    );
  });
});

describe("the claims", () => {
  it("are judged by their intervals", () => {
    const verdict = (...intervals) => verdictOf(intervals.map(([low, high]) => ({ low, high })));
    assert.equal(verdict([0.1, 0.3], [0.01, 0.9]), "reproduced");
    assert.equal(verdict([0.1, 0.3], [-0.1, 0.3]), "inconclusive");
    assert.equal(verdict([0.1, 0.3], [-0.1, 0.01]), "not reproduced");
    assert.equal(verdict([null, null]), "inconclusive");
  });

  it("are printed by the command, and link to headings that exist", () => {
    const judgements = judgeClaims();
    assert.equal(judgements.length, 18);
    assert.deepEqual(JSON.parse(cli("claims", "--json").stdout), judgements);
    for (const { figure } of judgements) {
      const [notebook, anchor] = figure.split("#");
      const path = join(ROOT, "notebooks", notebook);
      assert.ok(
        existsSync(path) &&
          readFileSync(path, "utf8").includes(`"## ${anchor.replaceAll("-", " ")}\\n"`),
        figure,
      );
    }
  });
});
