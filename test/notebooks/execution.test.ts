import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runNotebooks } from "../../dist/jupyter/execute.js";
import { ROOT, useWorkspace, writeNotebook } from "./workspace.ts";

describe("executing notebooks", () => {
  const workspace = useWorkspace();
  const write = (name, cells) => writeNotebook(join(workspace.folder, `${name}.ipynb`), cells);
  const run = (options) => runNotebooks({ ...options, out: join(workspace.folder, "site") });

  it("fails on a throw, a type error and an unhandled rejection, naming each cell", async () => {
    const files = [
      write("throw", ["1", 'throw new Error("thrown" + 1)']),
      write("type", ['const count: number = "three"']),
      write("skipped", [
        { source: 'throw new Error("expected")', metadata: { tags: ["raises-exception"] } },
        'throw new Error("next" + 1)',
      ]),
      write("late", ['setTimeout(() => Promise.reject(new Error("late" + 1)), 50); undefined']),
      write("rejection", ['void Promise.reject(new Error("rejected" + 1))']),
    ];
    await assert.rejects(run({ files }), (error) => {
      assert.equal(error.name, "LabError");
      assert.match(error.message, /throw.ipynb: cell 2 .* failed:\n[^]*?\nError: thrown1\n/);
      assert.match(error.message, /type.ipynb: cell 1 .* failed:\n.*not assignable to type/);
      assert.match(error.message, /rejection.ipynb: cell 1 .* failed:\n.*Error: rejected1/);
      assert.match(error.message, /skipped.ipynb: cell 2 .* failed:\n[^]*?Error: next1/);
      assert.match(error.message, /late.ipynb[^]*?Error: late1/);
      assert.doesNotMatch(error.message, /tslab|Traceback/);
      return true;
    });
  });

  it("names a file that is not a notebook", async () => {
    await assert.rejects(run({ files: [join(ROOT, "package.json")] }), /package.json.*no cells/);
  });

  describe("with --update", () => {
    let file, cells;
    before(async () => {
      file = write("outputs", [
        `import { plot, progressBar, toFrame } from "cot-icl-lab";
         const rows = [{ step: 1, loss: 2 }, { step: 2, loss: 1 }];
         const bar = progressBar("Working");
         bar.update(0.5);
         bar.finish();
         plot(rows, { x: "step", y: "loss", title: "Loss" })`,
        "toFrame(rows)",
        "for (let line = 0; line < 2000; line++) console.log(line)",
        { source: "Math.random()", metadata: { tags: ["live"] } },
        "6 * 7",
      ]);
      await run({ files: [file], update: true });
      ({ cells } = JSON.parse(readFileSync(file, "utf8")));
    });
    const plainOutputs = (cell) =>
      cell.outputs.map((o) => (o.text ?? o.data["text/plain"]).join(""));

    it("saves a figure and a frame once each, with no noise or timings", () => {
      assert.deepEqual(plainOutputs(cells[0]), ["Figure: Loss", ""]);
      assert.deepEqual(plainOutputs(cells[1]), ["step  loss\n   1     2\n   2     1"]);
      assert.deepEqual(cells[0].metadata, {});
    });

    it("loses nothing of a burst of output", () => {
      const lines = Array.from({ length: 2000 }, (_, line) => `${line}\n`);
      assert.deepEqual(plainOutputs(cells[2]), [lines.join("")]);
    });

    it("then --check reports the stale cell and no other", async () => {
      writeFileSync(file, readFileSync(file, "utf8").replace("6 * 7", "6 * 8"));
      await assert.rejects(run({ files: [file], check: true }), {
        message: /^[^\n]*outputs.ipynb: cell 5 \(6 \* 8\) has a stale output[^\n]*$/,
      });
    });
  });
});
