/** Runs the steps that are due. A step's stamp holds the digest of the inputs it last finished with. */
const { createHash } = require("node:crypto");
const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const { withLock } = require("./lock");
const { report } = require("./report");

/**
 * @typedef {object} Step
 * @property {string} title
 * @property {string} stamp
 * @property {() => (string | Buffer)[]} inputs The step runs again when one of these changes,
 * @property {string[]} outputs or when one of these files is gone.
 * @property {() => boolean} [isOutdated] Any other reason to run it again.
 * @property {(wasInterrupted: boolean) => Promise<void>} run
 */

const UNFINISHED = "unfinished";

/** @param {Step} step */
function digestOf(step) {
  const hash = createHash("sha256");
  for (const input of step.inputs()) hash.update(input).update("\0");
  return hash.digest("hex");
}

/** @param {Step} step */
function readStamp(step) {
  return existsSync(step.stamp) ? readFileSync(step.stamp, "utf8") : undefined;
}

/** @param {Step} step */
function isDone(step) {
  return (
    step.outputs.every(existsSync) && readStamp(step) === digestOf(step) && !step.isOutdated?.()
  );
}

/** @param {Step} step */
async function runStep(step) {
  report(step.title);
  const wasInterrupted = readStamp(step) === UNFINISHED;
  // Taken first, so that an edit made while the step runs is not stamped as built.
  const digest = digestOf(step);
  writeFileSync(step.stamp, UNFINISHED);
  await step.run(wasInterrupted);
  writeFileSync(step.stamp, digest);
}

/**
 * Resolves to whether any step ran.
 * @param {Step[]} steps
 * @param {string} lock
 */
async function runDueSteps(steps, lock) {
  if (steps.every(isDone)) return false;
  return withLock(lock, async () => {
    let anyRan = false;
    for (const step of steps) {
      if (isDone(step)) continue;
      await runStep(step);
      anyRan = true;
    }
    return anyRan;
  });
}

module.exports = { isDone, runDueSteps };
