import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Run } from "cot-icl-lab";
import { assertClose, CLI, fileOf, jsonLines, scratch } from "../helpers.ts";
import { assertSameWeights, succeeded, trainedAlone, UNEVEN, until } from "./jobs.ts";

const MPIRUN = ["--oversubscribe", "--bind-to", "none"];
const ranks = (count, config, out) => ["-n", `${count}`, ...CLI, "train", config, "--out", out];
const mpirun = (...args) => spawnSync("mpirun", [...MPIRUN, ...args], { encoding: "utf8" });

function pidOfRank(job, rank) {
  const children = readFileSync(`/proc/${job.pid}/task/${job.pid}/children`, "utf8").trim();
  const isRank = (pid) =>
    readFileSync(`/proc/${pid}/environ`, "utf8").includes(`OMPI_COMM_WORLD_RANK=${rank}\0`);
  return Number(children.split(" ").find(isRank));
}

describe("two ranks", () => {
  for (const [name, settings] of Object.entries({
    AdamW: {},
    "Muon with clipping": { optimizer: "muon", max_grad_norm: 0.5 },
  })) {
    it(`give one process's weights and losses within 1e-5, with ${name}`, () => {
      const [alone, out] = [trainedAlone({ ...UNEVEN, ...settings }), scratch()];
      const job = mpirun(...ranks(2, alone.config, out));
      const losses = (metrics) => metrics.map((line) => line.train_loss);
      assertClose(losses(jsonLines(succeeded(job))), losses(alone.metrics), 1e-5);
      assert.match(job.stderr, /2 ranks/);
      assertSameWeights(out, alone.out, 1e-5);
    });
  }

  it("end when either is killed or the job is interrupted, and resume to the same bytes", async () => {
    const settings = { n_tasks: 3000, eval_every_n_steps: 600, checkpoint_every_n_steps: 50 };
    const config = fileOf("config.json", { ...UNEVEN, ...settings });
    const [unbroken, out] = [scratch(), scratch()];
    succeeded(mpirun(...ranks(2, config, unbroken)));

    const lastLogged = () =>
      existsSync(join(out, "args.json")) ? (Run.open(out).metrics().at(-1)?.step ?? 0) : 0;
    const stopAfter = async (step, stop) => {
      const job = spawn("mpirun", [...MPIRUN, ...ranks(2, config, out)], { stdio: "ignore" });
      const ended = once(job, "exit");
      await until(`step ${step}`, () => lastLogged() > step);
      stop(job);
      assert.notEqual((await ended)[0], 0);
      assert.ok(!Run.open(out).isFinished());
    };
    const assertSaved = () => assert.ok(Run.open(out).checkpoints.steps().at(-1) >= lastLogged());

    await stopAfter(55, (job) => process.kill(pidOfRank(job, 1), "SIGKILL"));
    await stopAfter(lastLogged() + 5, (job) => process.kill(pidOfRank(job, 0), "SIGKILL"));
    await stopAfter(lastLogged() + 5, (job) =>
      [1, 0].forEach((rank) => process.kill(pidOfRank(job, rank), "SIGTERM")),
    );
    assertSaved();
    await stopAfter(lastLogged() + 5, (job) => job.kill("SIGINT"));

    const resumedAt = Run.open(out).checkpoints.steps().at(-1);
    assert.ok(jsonLines(succeeded(mpirun(...ranks(2, config, out))))[0].step >= resumedAt);
    assertSameWeights(out, unbroken, 0);
    assert.deepEqual(Run.open(out).metrics(), Run.open(unbroken).metrics());
    assert.equal(succeeded(mpirun(...ranks(2, config, out))), "", "a finished run trained again");
  });

  it("refuse to train on different settings", () => {
    const [first, second] = [1, 2].map((seed) => fileOf("config.json", { ...UNEVEN, seed }));
    const out = scratch();
    const job = mpirun(...ranks(1, first, out), ":", ...ranks(1, second, out));
    assert.notEqual(job.status, 0);
    assert.match(job.stderr, /Rank 1 has other settings than rank 0/);
  });
});
