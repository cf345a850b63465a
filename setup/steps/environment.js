/** The conda environment. Node comes from it too: libtensorflow crashes in some other builds of Node. */
const { join } = require("node:path");
const { compilerSpecs } = require("../compiler");
const { ENV, STATE } = require("../paths");
const { findSolver } = require("../solver");

const TOOLS = ["nodejs=22.22.3", "python=3.14", "pip", "jupyterlab=4.6.4", "nbconvert=7.17.2"];

/** @type {import("../runner").Step} */
module.exports = {
  title: "Creating the environment: Node, Python and JupyterLab",
  stamp: join(STATE, "environment.stamp"),
  inputs: () => [ENV, ...TOOLS],
  outputs: [join(ENV, "bin", "node")],
  run: async () => (await findSolver())(ENV, [...TOOLS, ...compilerSpecs()]),
};
