/** `node setup/conda.js PREFIX SPEC...` creates a conda-forge environment, unless it is there. */
const { existsSync, readdirSync } = require("node:fs");
const { join, resolve } = require("node:path");
const { reportFailure } = require("./report");
const { runDueSteps } = require("./runner");
const { findSolver } = require("./solver");

async function main() {
  const [folder, ...specs] = process.argv.slice(2);
  if (!folder || specs.length === 0) throw new Error("Usage: node setup/conda.js PREFIX SPEC...");
  const prefix = resolve(folder);
  const stamp = `${prefix}.stamp`;
  if (!existsSync(stamp) && existsSync(prefix) && readdirSync(prefix).length > 0) {
    throw new Error(`${prefix} holds files that this command did not make; choose another prefix.`);
  }
  const step = {
    title: `Creating an environment with ${specs.join(", ")}`,
    stamp,
    inputs: () => [prefix, ...specs],
    outputs: [join(prefix, "conda-meta")],
    run: async () => (await findSolver())(prefix, specs),
  };
  await runDueSteps([step], `${prefix}.lock`);
}

main().catch(reportFailure);
