import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setImmediate, setTimeout } from "node:timers/promises";
import { Args, Run } from "cot-icl-lab";
import { mlflowServerFor, withMlflow } from "../../dist/runs/mlflow/logging.js";
import { MlflowServer } from "../../dist/runs/mlflow/server.js";
import { trainRun } from "../../dist/sweeps/train-run.js";
import { FIXTURES, scratch, stoppingAt, TINY } from "../helpers.ts";

const ARGS = new Args({ ...TINY, metric_logger: "mlflow" });

/** As much of MLflow as the logger uses, with its limits. It keeps every point, duplicates too. */
class FakeMlflow {
  experiments = [];
  runs = [];
  statusesAtPoints = new Set();
  requests = [];
  artifactRoot = "mlflow-artifacts:";
  /** May give a request's fate: "drop", "hang", "lose reply", or a status and a body. */
  fault = () => undefined;

  http = createServer(async (request, response) => {
    const url = new URL(request.url, "http://127.0.0.1");
    const path = url.pathname.replace(/^\/api\/2.0\/mlflow(-artifacts)?\//, "");
    const bytes = await buffer(request);
    this.requests.push({ path, authorization: request.headers.authorization });
    const fault = this.fault(path, bytes);
    if (fault === "hang") return;
    if (fault === "drop") return response.destroy();
    const [status, reply] = Array.isArray(fault) ? fault : this.answer(path, url, bytes);
    if (fault === "lose reply") return response.destroy();
    response.writeHead(status).end(JSON.stringify(reply));
  });

  answer(path, url, bytes) {
    const [, id, name] = /^artifacts\/(\w+)\/(.*)/.exec(path) ?? [];
    const body = name || !bytes.length ? Object.fromEntries(url.searchParams) : JSON.parse(bytes);
    const run = this.runs.find(({ info }) => info.run_id === (id ?? body.run_id));
    const missing = [404, { error_code: "RESOURCE_DOES_NOT_EXIST" }];
    if (path === "experiments/get-by-name")
      return this.experiments.includes(body.experiment_name)
        ? [200, { experiment: { experiment_id: body.experiment_name } }]
        : missing;
    if (path === "experiments/create") {
      if (this.experiments.includes(body.name))
        return [400, { error_code: "RESOURCE_ALREADY_EXISTS" }];
      this.experiments.push(body.name);
      return [200, { experiment_id: body.name }];
    }
    if (path === "runs/search") {
      const found = this.runs.filter(
        ({ tags, info }) =>
          info.lifecycle_stage === "active" && body.filter.includes(tags["cot_icl.folder_id"]),
      );
      return [200, { runs: found.map(described) }];
    }
    if (path === "runs/create") {
      const run_id = `run${this.runs.length}`;
      const artifact_uri = `${this.artifactRoot}/${run_id}`;
      const info = { ...body, run_id, artifact_uri, status: "RUNNING", lifecycle_stage: "active" };
      this.runs.push({ info, tags: byKey(body.tags), params: {}, metrics: [], artifacts: {} });
      return [200, { run: described(this.runs.at(-1)) }];
    }
    if (!run) return missing;
    if (path === "runs/get") return [200, { run: described(run) }];
    if (path === "runs/update") run.info.status = body.status;
    if (name) run.artifacts[name] = bytes;
    const { params = [], tags = [], metrics = [] } = body;
    const all = [...params, ...tags, ...metrics];
    if (
      (!name && bytes.length > 1e6) ||
      all.length > 1000 ||
      params.length > 100 ||
      all.some(({ key }) => !/^[\w ./-]{1,250}$/.test(key)) ||
      metrics.some(({ value }) => typeof value !== "number") ||
      params.some(({ key, value }) => value.length > 6000 || (run.params[key] ?? value) !== value)
    )
      return [400, { error_code: "INVALID_PARAMETER_VALUE", message: "beyond the limits" }];
    Object.assign(run.params, byKey(params));
    Object.assign(run.tags, byKey(tags));
    run.metrics.push(...metrics);
    if (metrics.length > 0) this.statusesAtPoints.add(run.info.status);
    return [200, {}];
  }
}

function byKey(entries) {
  return Object.fromEntries(entries.map(({ key, value }) => [key, value]));
}

function described({ info, params, tags, metrics }) {
  const listed = (values) => Object.entries(values).map(([key, value]) => ({ key, value }));
  const latest = [...new Map(metrics.map((point) => [point.key, point])).values()];
  return { info, data: { params: listed(params), tags: listed(tags), metrics: latest } };
}

async function until(isSo) {
  while (!isSo()) await setTimeout(10);
}

describe("the MLflow logger", () => {
  const [environment, printError] = [process.env, console.error];
  let mlflow, warnings, finished;

  before(async () => void (finished = await trainRun(new Args(TINY), { out: scratch() })));

  beforeEach(async () => {
    mlflow = new FakeMlflow();
    await once(mlflow.http.listen(0, "127.0.0.1"), "listening");
    const others = Object.entries(environment).filter(([name]) => !name.startsWith("MLFLOW_"));
    process.env = Object.fromEntries(others);
    process.env.MLFLOW_TRACKING_URI = `http://127.0.0.1:${mlflow.http.address().port}/`;
    warnings = [];
    console.error = (message) => warnings.push(message);
  });

  afterEach(() => {
    [process.env, console.error] = [environment, printError];
    mlflow.http.close().closeAllConnections();
  });

  /** A run that was finished without the logger. */
  function oldRun() {
    const out = scratch();
    cpSync(finished.folder, out, { recursive: true });
    return new Run(out, ARGS);
  }

  /** Stands in for the loop, so that a test decides what happens between two lines. */
  function scripted(script, run = new Run(scratch(), ARGS)) {
    return withMlflow(mlflowServerFor(ARGS), run, {}, async (hooks) => {
      run.begin([]);
      hooks.onStep(0, 9, []);
      await script((line) => {
        run.log(line);
        hooks.onMetrics(line);
      });
    });
  }

  function assertCopied(run, copy = mlflow.runs[0]) {
    assert.equal(copy.info.status, "FINISHED");
    assert.deepEqual(
      copy.metrics.map(({ step, key, value }) => [step, key, value]),
      run
        .metrics()
        .flatMap(({ step, ...line }) => Object.entries(line).map((entry) => [step, ...entry]))
        .filter(([, , value]) => value !== null),
    );
    const names = "args.json metrics.jsonl final_model/config.json final_model/model.safetensors";
    assert.deepEqual(
      copy.artifacts,
      Object.fromEntries(names.split(" ").map((name) => [name, readFileSync(run.path(name))])),
    );
  }

  it("sends settings, metrics and artifacts, and then needs one request", async () => {
    process.env.MLFLOW_EXPERIMENT_NAME = "depth & width";
    const args = ARGS.with({ cot_example_prob_recipe_info: { alpha: Infinity } });
    const run = await trainRun(args, { out: scratch() });
    assertCopied(run);
    const [{ info, params }] = mlflow.runs;
    assert.equal(info.experiment_id, "depth & width");
    assert.equal(params.vocab_size, "21");
    assert.equal(params["cot_example_prob_recipe_info.alpha"], "Infinity");
    mlflow.requests = [];
    await trainRun(args, { out: run.folder });
    assert.equal(mlflow.requests.length, 1);
    assert.deepEqual(warnings, []);
  });

  it("refuses a bad environment before it makes a folder, and quotes no secret", async () => {
    const good = process.env;
    const out = join(scratch(), "run");
    for (const [change, message] of [
      [{ MLFLOW_TRACKING_URI: "" }, /MLFLOW_TRACKING_URI is not set/],
      [{ MLFLOW_TRACKING_URI: "mysql://me:hush@127.0.0.1/db" }, /URI must be the http or https/],
      [{ MLFLOW_TRACKING_URI: "", MLFLOW_SERVICE_URL: "mlruns" }, /MLFLOW_SERVICE_URL must be/],
      [{ MLFLOW_TRACKING_TOKEN: "hush\nhush" }, /TOKEN must be one line/],
      [{ MLFLOW_TRACKING_PASSWORD: "hush" }, /Set both/],
      [{ MLFLOW_HTTP_REQUEST_TIMEOUT: "soon" }, /TIMEOUT is "soon"/],
    ]) {
      process.env = { ...good, ...change };
      await assert.rejects(
        trainRun(ARGS, { out }),
        (error) => message.test(error) && !/hush/.test(error),
      );
    }
    assert.ok(!existsSync(out));
  });

  it("signs in, and keeps the secret out of warnings and files", async () => {
    const uri = process.env.MLFLOW_TRACKING_URI;
    const good = process.env;
    const basic = `Basic ${btoa("me:hush@")}`;
    for (const [change, header] of [
      [{ MLFLOW_TRACKING_TOKEN: "hush" }, "Bearer hush"],
      [{ MLFLOW_TRACKING_USERNAME: "me", MLFLOW_TRACKING_PASSWORD: "hush@" }, basic],
      [{ MLFLOW_TRACKING_URI: "", MLFLOW_SERVICE_URL: uri.replace("//", "//me:hush%40@") }, basic],
    ]) {
      process.env = { ...good, ...change };
      const { folder } = oldRun();
      mlflow.requests = [];
      mlflow.fault = () => [401, { message: `${header} is wrong` }];
      await trainRun(ARGS, { out: folder });
      assert.match(warnings.at(-1), /HTTP 401, \w+ \*\*\* is wrong/);
      mlflow.fault = () => undefined;
      await trainRun(ARGS, { out: folder });
      assert.ok(mlflow.requests.every(({ authorization }) => authorization === header));
      const files = readdirSync(folder).filter((name) => name.includes(".json"));
      const written = files.map((name) => readFileSync(join(folder, name), "utf8"));
      assert.doesNotMatch([...warnings, ...written].join(), /hush/);
    }
    assert.equal(warnings.length, 3);
  });

  it("continues one MLflow run after an interrupt, with no step twice", async () => {
    const out = scratch();
    await assert.rejects(trainRun(ARGS, { out, ...stoppingAt(13) }), /stop/);
    const [copy] = mlflow.runs;
    assert.deepEqual([copy.info.status, copy.metrics.at(-1).step], ["KILLED", 12]);
    // As after a crash, the server is ahead of the newest checkpoint.
    rmSync(join(out, "checkpoints", "13"), { recursive: true });
    process.env.MLFLOW_EXPERIMENT_NAME = "another";
    assertCopied(await trainRun(ARGS.with({ keep_checkpoints: 1 }), { out }));
    assert.deepEqual([mlflow.runs.length, copy.tags.keep_checkpoints, warnings], [1, "1", []]);
  });

  it("marks a resumed run as running before it sends a point", async () => {
    const out = scratch();
    await assert.rejects(trainRun(ARGS, { out, ...stoppingAt(13) }), /stop/);
    // So that the first update has points to send.
    mlflow.runs[0].metrics = [];
    assertCopied(await trainRun(ARGS, { out }));
    assert.deepEqual([...mlflow.statusesAtPoints], ["RUNNING"]);
  });

  it("resumes a folder of format version 1", async () => {
    const out = scratch();
    cpSync(join(FIXTURES, "run-v1"), out, { recursive: true });
    assertCopied(await trainRun(Run.open(out).args.with({ metric_logger: "mlflow" }), { out }));
  });

  it("marks a run that throws as failed", async () => {
    const onStep = (step) => assert.notEqual(step, 4, "broken");
    await assert.rejects(trainRun(ARGS, { out: scratch(), onStep }), /broken/);
    assert.equal(mlflow.runs[0].info.status, "FAILED");
  });

  it("warns once while the server is away, and catches up during the run", async () => {
    const steps = () => mlflow.runs[0]?.metrics.map(({ step }) => step) ?? [];
    const run = oldRun();
    await scripted(async (log) => {
      log({ step: 1, loss: 3 });
      await until(() => steps().length === 1);
      mlflow.fault = () => "drop";
      log({ step: 2, loss: 2 });
      await until(() => warnings.length > 0);
      const tried = mlflow.requests.length;
      await until(() => mlflow.requests.length > tried);
      mlflow.fault = () => undefined;
      log({ step: 3, loss: 1 });
      await until(() => steps().length >= 3);
    }, run);
    assertCopied(run);
    assert.equal(warnings.length, 1);
  });

  it("trains on beside a hanging server, warns once for two runs, and sends them later", async () => {
    process.env.MLFLOW_HTTP_REQUEST_TIMEOUT = "0.2";
    mlflow.fault = () => "hang";
    const run = await trainRun(ARGS, { out: scratch() });
    await trainRun(ARGS, { out: oldRun().folder });
    assert.deepEqual(run.metrics(), finished.metrics());
    assert.equal(warnings.length, 1);
    assert.match(warnings[0], /no answer in time/);
    mlflow.fault = () => undefined;
    delete process.env.MLFLOW_HTTP_REQUEST_TIMEOUT;
    assertCopied(await trainRun(ARGS, { out: run.folder }));
  });

  it("does not count a blocking step against the time-out", async () => {
    const server = new MlflowServer({ ...process.env, MLFLOW_HTTP_REQUEST_TIMEOUT: "1" });
    const reply = server.post("experiments/create", { name: "slow" });
    await setImmediate();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
    assert.deepEqual(await reply, { experiment_id: "slow" });
  });

  for (const lost of ['"run_name"', '"params"', '"metrics"', "F32"])
    it(`makes no duplicate when the reply to a request with ${lost} is lost`, async () => {
      let losses = 0;
      mlflow.fault = (_, body) => body.includes(lost) && losses++ === 0 && "lose reply";
      assertCopied(await trainRun(ARGS, { out: oldRun().folder }));
      assert.ok(losses > 0);
      assert.deepEqual([mlflow.runs.length, warnings], [1, []]);
    });

  it("takes the experiment that another worker has just made", async () => {
    mlflow.fault = (path) =>
      void (path === "experiments/create" && mlflow.experiments.push("cot-icl-lab"));
    assertCopied(await trainRun(ARGS, { out: oldRun().folder }));
  });

  it("sends a refused model the next time, and all of a run that was deleted", async () => {
    const run = oldRun();
    mlflow.fault = (path) => path.endsWith("safetensors") && [413, {}];
    await trainRun(ARGS, { out: run.folder });
    assert.match(warnings[0], /HTTP 413/);
    mlflow.fault = () => undefined;
    assertCopied(await trainRun(ARGS, { out: run.folder }));
    mlflow.runs[0].info.lifecycle_stage = "deleted";
    assertCopied(await trainRun(ARGS, { out: run.folder }), mlflow.runs[1]);
  });

  it("sends all the rest to a server that takes no artifacts", async () => {
    mlflow.artifactRoot = "/mlruns";
    await trainRun(ARGS, { out: oldRun().folder });
    const [{ info, metrics, artifacts }] = mlflow.runs;
    assert.deepEqual([info.status, metrics.at(-1).step, artifacts], ["FINISHED", 20, {}]);
    assert.match(warnings.join(), /takes no artifacts/);
  });

  it("stops the model's upload at an interrupt", async () => {
    const controller = new AbortController();
    mlflow.fault = (path) =>
      path.endsWith("safetensors") && (controller.abort(new Error("stop")), "hang");
    process.env.MLFLOW_HTTP_REQUEST_TIMEOUT = "1000";
    const options = { out: oldRun().folder, signal: controller.signal };
    await assert.rejects(trainRun(ARGS, options), /stop/);
    assert.deepEqual(warnings, []);
  });

  it("keeps within MLflow's limits", async () => {
    const run = oldRun();
    const many = Array.from({ length: 120 }, (_, i) => [`long${i}`, "€".repeat(7000)]);
    const odd = { "a?": 1, "a!": 2, "b.c": 3, b: { c: 4 }, ["k".repeat(300)]: 5 };
    writeFileSync(run.path("args.json"), JSON.stringify({ ...Object.fromEntries(many), ...odd }));
    writeFileSync(run.path("metrics.jsonl"), "");
    for (let step = 1; step <= 1100; step++)
      run.log({ step, "top@1": step, none: null, nan: NaN, huge: Infinity });
    await trainRun(ARGS, { out: run.folder });
    const [{ params, metrics }] = mlflow.runs;
    assert.deepEqual([warnings, Object.keys(params).length, metrics.length], [[], 125, 1100]);
    assert.equal(params.long0, `${"€".repeat(5997)}...`);
  });
});
