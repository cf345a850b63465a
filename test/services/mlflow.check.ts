/** The logger against a real `mlflow server`, which is killed once in the middle of a run. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Run } from "cot-icl-lab";
import { CLI, fileOf, scratch, TINY } from "../helpers.ts";
import { condaBin } from "./environment.ts";

const SETTINGS = { ...TINY, metric_logger: "mlflow" };
const INHERITED = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("MLFLOW_")),
);

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Waits for `isSo`, for as long as the process that should bring it about lives. */
async function until(child, isSo) {
  while (!(await isSo())) {
    assert.equal(child.exitCode ?? child.signalCode, null, `It ended too soon:\n${child.errors}`);
    await setTimeout(100);
  }
}

describe("a real MLflow server", function () {
  this.timeout(900_000);
  const store = scratch();
  const living = new Set();
  let bin, port, server;

  /** In a process group of its own, so that a kill reaches its workers too. */
  function start([command, ...args], env) {
    const child = spawn(command, args, {
      cwd: store,
      env: { ...INHERITED, ...env },
      detached: true,
      stdio: ["ignore", "ignore", "pipe"],
    });
    living.add(child);
    child.errors = "";
    child.stderr.on("data", (text) => (child.errors += text));
    child.ended = once(child, "close").finally(() => living.delete(child));
    return child;
  }

  function kill(child) {
    process.kill(-child.pid, "SIGKILL");
    return child.ended;
  }

  async function startServer() {
    const options = `--host 127.0.0.1 --port ${port} --workers 1 --backend-store-uri sqlite:///mlflow.db`;
    server = start([join(bin, "mlflow"), "server", ...options.split(" ")], {
      PATH: `${bin}:${process.env.PATH}`,
      MLFLOW_DISABLE_TELEMETRY: "true",
      DO_NOT_TRACK: "true",
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false",
    });
    await until(server, () => fetch(`http://127.0.0.1:${port}/health`).catch(() => false));
  }

  function lab(experiment, ...args) {
    return start([...CLI, ...args], {
      MLFLOW_TRACKING_URI: `http://127.0.0.1:${port}`,
      MLFLOW_EXPERIMENT_NAME: experiment,
      COT_ICL_THREADS: "1",
    });
  }

  function api(path, body) {
    const headers = { "content-type": "application/json", connection: "close" };
    const init = body && { method: "POST", body: JSON.stringify(body) };
    return fetch(`http://127.0.0.1:${port}/api/2.0/${path}`, { headers, ...init });
  }

  async function ask(path, body) {
    return (await api(`mlflow/${path}`, body)).json();
  }

  async function runsOf(name) {
    const { experiment } = await ask(`experiments/get-by-name?experiment_name=${name}`);
    if (!experiment) return [];
    return (await ask("runs/search", { experiment_ids: [experiment.experiment_id] })).runs ?? [];
  }

  async function lastStep(name) {
    const [run] = await runsOf(name);
    return run?.data.metrics?.find(({ key }) => key === "train_loss")?.step ?? 0;
  }

  async function assertCopied(run, { info }) {
    assert.equal(info.status, "FINISHED");
    const lines = run.metrics();
    for (const key of Object.keys(lines.at(-1)).filter((name) => name !== "step")) {
      const query = `run_id=${info.run_id}&metric_key=${key}&max_results=25000`;
      const { metrics = [] } = await ask(`metrics/get-history?${query}`);
      assert.deepEqual(
        metrics.map(({ step, value }) => [step, value]).sort(([a], [b]) => a - b),
        lines.filter((line) => Number.isFinite(line[key])).map((line) => [line.step, line[key]]),
        key,
      );
    }
    const root = info.artifact_uri.replace(":", "/artifacts");
    const model = ["final_model/config.json", "final_model/model.safetensors"];
    for (const name of ["args.json", "metrics.jsonl", ...model]) {
      const stored = await (await api(`${root}/${name}`)).arrayBuffer();
      assert.ok(readFileSync(run.path(name)).equals(Buffer.from(stored)), name);
    }
  }

  before(async () => {
    bin = condaBin("mlflow", "mlflow=3.10.1", "python=3.12");
    port = await freePort();
    await startServer();
  });

  after(() => Promise.all([...living].map(kill)));

  it("ends up with all of a run, though it is killed in the middle", async () => {
    const out = scratch();
    const config = fileOf("config.json", {
      ...SETTINGS,
      n_tasks: 40_000,
      eval_every_n_steps: 500,
      checkpoint_every_n_steps: 500,
    });
    const training = lab("outage", "train", config, "--out", out);
    await until(training, () => lastStep("outage"));
    await kill(server);
    await until(training, () => training.errors.includes("warning"));
    const logged = () => Run.open(out).metrics().at(-1).step;
    const atWarning = logged();
    await until(training, () => logged() > atWarning);
    // Held still, or the run would be over before the server has started again.
    training.kill("SIGSTOP");
    const missed = logged();
    await startServer();
    assert.ok((await lastStep("outage")) < missed);
    training.kill("SIGCONT");
    await until(training, async () => (await lastStep("outage")) >= missed);
    assert.deepEqual(await training.ended, [0, null], training.errors);
    assert.equal(training.errors.match(/warning/g).length, 1, training.errors);
    const copies = await runsOf("outage");
    assert.equal(copies.length, 1);
    await assertCopied(Run.open(out), copies[0]);
  });

  it("has one run, with each point once, after an interrupt and a crash", async () => {
    const out = scratch();
    const settings = { ...SETTINGS, n_tasks: 20_000, eval_every_n_steps: 500 };
    const train = (checkpoint_every_n_steps) => {
      const config = fileOf("config.json", { ...settings, checkpoint_every_n_steps });
      return lab("resumed", "train", config, "--out", out);
    };
    const interrupted = train(1000);
    await until(interrupted, () => runsOf("resumed").then((runs) => runs.length));
    interrupted.kill("SIGINT");
    await interrupted.ended;
    assert.equal((await runsOf("resumed"))[0].info.status, "KILLED");

    const saved = await lastStep("resumed");
    const crashed = train(1e6);
    await until(crashed, async () => (await lastStep("resumed")) > saved);
    await kill(crashed);
    assert.equal((await runsOf("resumed"))[0].info.status, "RUNNING");

    const last = train(2000);
    await last.ended;
    assert.doesNotMatch(last.errors, /warning/);
    const copies = await runsOf("resumed");
    assert.equal(copies.length, 1);
    await assertCopied(Run.open(out), copies[0]);
  });

  it("takes a sweep from two workers, with awkward settings", async () => {
    const runs = scratch();
    const plugin_settings = { "../é?": "😀".repeat(4000), ["k".repeat(300)]: 1, "": "" };
    const card = {
      name: "pair",
      settings: {
        ...SETTINGS,
        plugin_settings,
        cot_example_prob_recipe_info: { alpha: "Infinity" },
        output_base_dir: runs,
      },
      seeds: [1, 2],
    };
    const program = `require(${JSON.stringify(join(CLI[1], "..", ".."))}).sweep(${JSON.stringify(card)}, { workers: 2 })`;
    const sweep = start([process.execPath, fileOf("sweep.cjs", program)], {
      MLFLOW_SERVICE_URL: `http://127.0.0.1:${port}`,
    });
    assert.deepEqual(await sweep.ended, [0, null], sweep.errors);
    assert.doesNotMatch(sweep.errors, /warning|failed/);
    const copies = await runsOf("cot-icl-lab");
    assert.equal(copies.length, 2);
    for (const copy of copies) {
      await assertCopied(Run.open(join(runs, copy.info.run_name)), copy);
      const alpha = copy.data.params.find(({ key }) => key.endsWith(".alpha"));
      assert.equal(alpha.value, "Infinity");
    }
  });
});
