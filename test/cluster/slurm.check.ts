import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CLI, cli, fileOf, jsonLines, scratch, TINY } from "../helpers.ts";
import { assertSameWeights, succeeded, trainedAlone, UNEVEN, until } from "./jobs.ts";
import { slurm, startSlurm } from "./local-slurm.ts";

const AWKWARD = `it's "a" $(touch ran) \`touch ran\` %j; name`;
const STEPS = 1000;

describe("on Slurm", () => {
  let stop;
  before(async () => (stop = await startSlurm()));
  after(() => stop?.());

  it("a sweep survives a cancelled and a requeued task, and gives the local results", async () => {
    const card = fileOf(`${AWKWARD}.json`, {
      name: AWKWARD,
      settings: {
        ...TINY,
        num_hidden_layers: 1,
        n_tasks: STEPS * TINY.batch_size,
        cot_example_prob_recipe_info: { type: "power_law", alpha: "Infinity" },
        log_every_n_steps: 20,
        eval_every_n_steps: STEPS,
        // So a checkpoint before the end can only come from a signal.
        checkpoint_every_n_steps: STEPS,
      },
      seeds: [1, 2, 3],
      evaluations: { longer: { n_examples: 6 } },
    });
    const store = join(scratch(), AWKWARD);
    const submit = (...options) => cli("sweep", card, "--store", store, "--slurm", ...options);
    const runs = () => jsonLines(succeeded(cli("status", card, "--store", store)));
    const queue = () => slurm("squeue", "--array", "--noheader", "--format=%j");
    const folders = runs().map(({ folder }) => folder);
    const isTraining = (task) => {
      const metrics = join(folders[task], "metrics.jsonl");
      return existsSync(metrics) && readFileSync(metrics).length > 0;
    };

    assert.match(submit("--", "--partition=absent").stderr, /error: sbatch failed: .*partition/);
    assert.match(submit("--store", join(scratch(), "a\\b")).stderr, /no backslash/);
    const arrays = succeeded(submit("--", "--hold", "--export=NONE"))
      .trim()
      .split("\n");
    assert.equal(arrays.length, 2, "three tasks fit in an array of at most two");
    assert.deepEqual(queue().split("\n"), [AWKWARD, AWKWARD, AWKWARD]);
    assert.equal(succeeded(submit()), "", "queued runs were submitted again");

    const [cancelled, requeued] = [`${arrays[0]}_0`, `${arrays[0]}_1`];
    slurm("scontrol", "release", cancelled);
    await until("task 0 trains", () => isTraining(0));
    slurm("scancel", cancelled);
    slurm("scontrol", "release", requeued);
    await until("task 1 trains", () => isTraining(1));
    // What pre-emption does.
    slurm("scontrol", "requeue", requeued);
    await until("both have stopped", () => slurm("squeue", "-h", "--states=R,CG") === "");
    const stopped = runs().map(({ status }) => status);
    assert.match(stopped.join(), /^at step \d\d\d?,at step \d\d\d?,to run$/);

    assert.match(submit().stderr, /2 runs are in Slurm's queue already.\nSubmitted 1 runs/);
    // Slurm would keep a requeued task waiting for two minutes.
    slurm("scontrol", "update", `JobId=${requeued}`, "StartTime=now");
    slurm("scontrol", "release", arrays[1]);
    await until("the queue is empty", () => queue() === "");
    assert.equal(
      runs()
        .map(({ status }) => status)
        .join(),
      "finished,finished,finished",
    );
    assert.match(submit().stderr, /Every run is finished/);

    const inStore = (pattern) => globSync(pattern, { cwd: store });
    const logs = inStore("slurm/*/*.log").map((log) => readFileSync(join(store, log), "utf8"));
    for (const status of stopped) assert.ok(logs.join("").includes(`: ${status}\n`), status);
    assert.deepEqual(inStore("**/ran"), []);
    const results = (folder) => succeeded(cli("sweep", card, "--store", folder));
    assert.equal(results(store), results(scratch()));
  });

  it("two ranks under srun end when one is killed, and resume to one process's weights", async () => {
    const [alone, out] = [trainedAlone({ ...UNEVEN, n_tasks: 301 }), scratch()];
    const srun = ["--mpi=pmix", "--kill-on-bad-exit", "--ntasks=2"];
    const train = [...srun, ...CLI, "train", alone.config, "--out", out];

    const ended = once(spawn("srun", train, { stdio: "ignore" }), "exit");
    const secondRank = () => /^(\d+) +\d+ +0 +1 /m.exec(spawnSync("scontrol", ["listpids"]).stdout);
    await until("rank 1 runs", secondRank);
    const pid = Number(secondRank()[1]);
    await until("there is a checkpoint", () => existsSync(join(out, "checkpoints", "5")));
    process.kill(pid, "SIGKILL");
    assert.notEqual((await ended)[0], 0);

    const job = spawnSync("srun", train, { encoding: "utf8", timeout: 60_000 });
    assert.ok(jsonLines(succeeded(job))[0].step > 5);
    assert.match(job.stderr, /2 ranks/);
    assertSameWeights(out, alone.out, 1e-5);
  });
});
