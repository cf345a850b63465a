/** The conda environment. Node comes from it too, as libtensorflow needs its C++ runtime. */
const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { compilerSpecs } = require("../compiler");
const { ENV, STATE } = require("../paths");
const { findProgram } = require("../programs");
const { report } = require("../report");
const { findSolver } = require("../solver");

const TENSORFLOW = "libtensorflow ==2.19.1";
const TOOLS = ["nodejs=22.22.3", "python=3.14", "jupyterlab=4.6.4", "nbconvert=7.17.2"];

function wantsCuda() {
  const override = process.env.CONDA_OVERRIDE_CUDA;
  if (override !== undefined) return override !== "";
  return existsSync("/proc/driver/nvidia/version") || findProgram("nvidia-smi") !== undefined;
}

async function create() {
  const solve = await findSolver();
  const specs = [...TOOLS, ...compilerSpecs()];
  if (wantsCuda()) {
    try {
      return await solve(ENV, [...specs, `${TENSORFLOW} cuda*`]);
    } catch {
      report(`No CUDA build could be installed; using the CPU build. To retry, delete ${STATE}`);
    }
  }
  await solve(ENV, [...specs, `${TENSORFLOW} cpu*`]);
}

/** @type {import("../runner").Step} */
module.exports = {
  title: "Creating the environment: Node, TensorFlow and JupyterLab (about 1.4 GB)",
  stamp: join(STATE, "environment.stamp"),
  // Not the driver: a cluster's nodes share one environment, and only some of them have a GPU.
  inputs: () => [ENV, TENSORFLOW, ...TOOLS],
  outputs: [join(ENV, "bin", "node")],
  run: create,
};
