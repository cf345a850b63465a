import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { jupyterEnvironment } from "../../dist/jupyter/environment.js";
import { ROOT, scratch, TINY } from "../helpers.ts";

describe("a kernel interrupt", () => {
  it("stops a training cell, and running the cell again resumes", () => {
    const out = JSON.stringify(scratch());
    const settings = {
      ...TINY,
      n_tasks: 8000,
      log_every_n_steps: 100,
      eval_every_n_steps: 2000,
      checkpoint_every_n_steps: 2000,
    };
    const training = `
      import { train } from "cot-icl-lab";
      const steps: number[] = [];
      const onStep = (step: number) => {
        steps.push(step);
        if (step === 20 && steps[0] === 0) console.log("interrupt me");
      };
      await train(${JSON.stringify(settings)}, { out: ${out}, onStep });
      console.log(steps[0], steps.at(-1));`;
    const probe = `import { Run } from "cot-icl-lab"; console.log(Run.open(${out}).checkpoints.steps().join());`;
    const output = execFileSync(
      join(process.env.COT_ICL_ENV, "bin", "python"),
      [join(import.meta.dirname, "interrupt.py"), training, probe],
      {
        cwd: ROOT,
        env: jupyterEnvironment(),
        encoding: "utf8",
      },
    );
    const [interrupted, stopped, resumed] = JSON.parse(output);
    const step = Number(stopped.text);
    assert.equal(interrupted.status, "error");
    assert.ok(step >= 20 && step < 2000, `saved at ${stopped.text}`);
    assert.deepEqual(resumed, { status: "ok", text: `${step} 2000\n` });
  });
});
