/** Sets up whatever is missing, under the user's own Node. Silent when nothing is. */
const { join } = require("node:path");
const { DIST, ENV, SETUP_LOCK } = require("./paths");
const { cpuWheel } = require("./platform");
const { run } = require("./programs");
const { reportFailure } = require("./report");
const { isDone, runDueSteps } = require("./runner");

const STEPS = [
  require("./steps/environment"),
  require("./steps/tensorflow"),
  require("./steps/packages"),
  require("./steps/binding"),
  require("./steps/library"),
  require("./steps/self-link"),
  require("./steps/kernel"),
];

const REPORT_DEVICE = `
  const { type, tensorflow } = require(process.argv[1]).device();
  console.error("cot-icl: Ready. TensorFlow %s runs on the %s.", tensorflow, type);
`;

async function main() {
  // Refuses a platform that has no wheel, before anything is fetched.
  cpuWheel();
  if (await runDueSteps(STEPS, SETUP_LOCK)) {
    await run(join(ENV, "bin", "node"), ["--eval", REPORT_DEVICE, join(DIST, "engine", "backend")]);
  }
}

if (process.argv.includes("--is-done")) process.exitCode = STEPS.every(isDone) ? 0 : 1;
else main().catch(reportFailure);
