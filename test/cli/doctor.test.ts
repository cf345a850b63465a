import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { whyUnused } from "../../dist/engine/gpu-diagnosis.js";
import { askDriver } from "../../dist/engine/gpus.js";
import { CLI, fileOf, scratch } from "../helpers.ts";

const answering = (gpu, capability = "echo 8.0") =>
  `case $1 in *compute_cap) ${capability} ;; *) echo "${gpu}" ;; esac`;
const A100 = answering("NVIDIA A100, 550.54.15");

function withNvidiaSmi(script) {
  const file = fileOf("nvidia-smi", `#!/bin/sh\n${script}\n`);
  chmodSync(file, 0o755);
  return { PATH: dirname(file) };
}

function diagnosis(env, build = "cuda129_h0") {
  const prefix = scratch();
  mkdirSync(join(prefix, "conda-meta"));
  writeFileSync(join(prefix, "conda-meta", `libtensorflow-2.19.1-${build}.json`), "");
  return whyUnused(askDriver(env), prefix, env);
}

describe("the doctor", () => {
  it("finds nothing amiss without nvidia-smi", () => {
    assert.equal(diagnosis({ PATH: scratch() }, "cpu_h0"), undefined);
  });

  it("names each cause of an unused GPU", () => {
    const broken = withNvidiaSmi('echo "Driver/library version mismatch"; exit 18');
    assert.match(diagnosis(broken), /nvidia-smi fails.*version mismatch/);
    const old = withNvidiaSmi(answering("Tesla K80, 470.82.01", "exit 2"));
    assert.match(diagnosis(old), /driver is version 470.82.01/);
    const env = withNvidiaSmi(A100);
    assert.match(diagnosis(env, "cpu_h0"), /CPU build of libtensorflow/);
    for (const CUDA_VISIBLE_DEVICES of ["", "-1", "1"])
      assert.match(diagnosis({ ...env, CUDA_VISIBLE_DEVICES }), /hides every GPU/);
    for (const CUDA_VISIBLE_DEVICES of [undefined, "0", "GPU-1b2c"])
      assert.match(diagnosis({ ...env, CUDA_VISIBLE_DEVICES }), /TF_CPP_MIN_LOG_LEVEL=0/);
  });

  it("reports versions, an unused GPU, the precision and a passed self-check", () => {
    const { status, stdout, stderr } = spawnSync(CLI[0], [CLI[1], "doctor"], {
      env: { ...process.env, ...withNvidiaSmi(A100), CUDA_VISIBLE_DEVICES: "" },
      encoding: "utf8",
    });
    assert.equal(status, 0, stderr);
    assert.match(stdout, /^TensorFlow +2\.19\.\d+, build (cpu|cuda).*\nDevice +CPU$/m);
    assert.match(stdout, /^GPU +NVIDIA A100 \(driver 550.54.15\)\nGPU unused +CUDA_VISIBLE/m);
    assert.match(stdout, /^Precision +float32; bfloat16 is (native|emulated)/m);
    assert.equal(stdout.match(/^Passed /gm).length, 3);
  });
});
