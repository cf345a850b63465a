import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { dirname } from "node:path";
import { whyUnused } from "../../dist/engine/gpu-diagnosis.js";
import { askDriver } from "../../dist/engine/gpus.js";
import { CLI, fileOf, ROOT, scratch } from "../helpers.ts";

const answering = (gpu, capability = "echo 8.0") =>
  `case $1 in *compute_cap) ${capability} ;; *) echo "${gpu}" ;; esac`;
const A100 = answering("NVIDIA A100, 550.54.15, GPU-1b2c3d, 81920 MiB");

function withNvidiaSmi(script) {
  const file = fileOf("nvidia-smi", `#!/bin/sh\n${script}\n`);
  chmodSync(file, 0o755);
  return { PATH: dirname(file) };
}

const CPU_BUILD = { hasCuda: false };

function diagnosis(env, build = { hasCuda: true }) {
  return whyUnused(askDriver(env), build, env.CUDA_VISIBLE_DEVICES);
}

describe("the doctor", () => {
  it("finds nothing amiss without nvidia-smi", () => {
    assert.equal(diagnosis({ PATH: scratch() }, CPU_BUILD), undefined);
  });

  it("names each cause of an unused GPU", () => {
    const broken = withNvidiaSmi('echo "Driver/library version mismatch"; exit 18');
    assert.match(diagnosis(broken), /nvidia-smi fails.*version mismatch/);
    const old = withNvidiaSmi(answering("Tesla K80, 470.82.01", "exit 2"));
    assert.match(diagnosis(old), /driver is version 470.82.01/);
    const env = withNvidiaSmi(A100);
    assert.match(diagnosis(env, CPU_BUILD), /CONDA_OVERRIDE_CUDA=12/);
    assert.match(
      diagnosis(env, { ...CPU_BUILD, fallback: "the disk is full" }),
      /because the disk is full/,
    );
    for (const CUDA_VISIBLE_DEVICES of ["", "-1", "1"])
      assert.match(diagnosis({ ...env, CUDA_VISIBLE_DEVICES }), /hides every GPU/);
    for (const CUDA_VISIBLE_DEVICES of [undefined, "0", "GPU-1b2c"])
      assert.match(diagnosis({ ...env, CUDA_VISIBLE_DEVICES }), /TF_CPP_MIN_LOG_LEVEL=0/);
  });

  it("leaves a process one GPU, and still offers the rest to its workers", () => {
    const two = withNvidiaSmi(answering("A, 550.1, GPU-a, 100 MiB\nB, 550.1, GPU-b, 100 MiB"));
    const program = `const { keepOneGpu, offeredGpus } = require("./dist/engine/gpus.js");
      keepOneGpu(1); keepOneGpu(); console.log(process.env.CUDA_VISIBLE_DEVICES, ...offeredGpus())`;
    const seen = (env) =>
      spawnSync(CLI[0], ["-e", program], { env, cwd: ROOT, encoding: "utf8" }).stdout;
    assert.equal(seen(two), "GPU-b GPU-a GPU-b\n");
    assert.equal(seen({ ...two, CUDA_VISIBLE_DEVICES: "4,6" }), "6 4 6\n");
  });

  it("reports versions, an unused GPU, the precision and a passed self-check", () => {
    const { status, stdout, stderr } = spawnSync(CLI[0], [CLI[1], "doctor"], {
      env: { ...process.env, ...withNvidiaSmi(A100), CUDA_VISIBLE_DEVICES: "" },
      encoding: "utf8",
    });
    assert.equal(status, 0, stderr);
    assert.match(stdout, /^TensorFlow +2\.22\.\d+, from tensorflow.*\nDevice +CPU$/m);
    assert.match(stdout, /^GPU +NVIDIA A100 \(driver 550.54.15\)\nGPU unused +CUDA_VISIBLE/m);
    assert.match(stdout, /^Precision +float32; bfloat16 is (native|emulated)/m);
    assert.equal(stdout.match(/^Passed /gm).length, 3);
  });
});
