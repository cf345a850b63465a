/** Registers the TypeScript kernel inside the environment, where no other Jupyter looks. */
const { mkdirSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { DIST, ENV, ROOT, STATE } = require("../paths");

const FILE = join(ENV, "share", "jupyter", "kernels", "tslab", "kernel.json");
const SPEC = JSON.stringify({
  // Through set-up, so that a new kernel has any edit to lib/, and survives an npm install.
  argv: [
    join(ROOT, "bin", "cot-icl"),
    "node",
    join(DIST, "jupyter", "kernel.js"),
    "{connection_file}",
  ],
  env: { PATH: `${join(ENV, "bin").replaceAll("$", "$$$$")}:\${PATH}` },
  display_name: "TypeScript",
  language: "typescript",
});

async function register() {
  mkdirSync(dirname(FILE), { recursive: true });
  writeFileSync(FILE, SPEC);
}

/** @type {import("../runner").Step} */
module.exports = {
  title: "Registering the TypeScript kernel",
  stamp: join(STATE, "kernel.stamp"),
  inputs: () => [SPEC],
  outputs: [FILE],
  run: register,
};
