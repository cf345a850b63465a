/**
 * The npm packages. In an installed package too, they go into the package's own node_modules:
 * there its package.json is the root, so its overrides hold and install scripts can stay off.
 */
const { copyFileSync, existsSync, readFileSync } = require("node:fs");
const { rm } = require("node:fs/promises");
const { delimiter, join } = require("node:path");
const { ENV, LOCKFILE, MODULES, PACKED_LOCKFILE, ROOT, STATE } = require("../paths");
const { run } = require("../programs");
const { dependencies, devDependencies, overrides } = require("../../package.json");

// Spelled out, so that the user's own npm settings do not change the result.
const OPTIONS = [
  "--ignore-scripts",
  "--include=dev",
  "--include=optional",
  "--install-strategy=hoisted",
  "--package-lock",
  "--no-save",
  "--no-global",
  "--no-engine-strict",
  "--no-audit",
  "--no-fund",
  "--loglevel=error",
];

const findLockfile = () => [LOCKFILE, PACKED_LOCKFILE].find(existsSync);

function inputs() {
  const lockfile = findLockfile();
  const wanted = JSON.stringify([dependencies, devDependencies, overrides]);
  return [wanted, lockfile ? readFileSync(lockfile) : ""];
}

/** @param {boolean} wasInterrupted */
async function install(wasInterrupted) {
  // npm would take a half-unpacked package for a whole one.
  if (wasInterrupted) await rm(MODULES, { recursive: true, force: true });
  if (findLockfile() === PACKED_LOCKFILE) copyFileSync(PACKED_LOCKFILE, LOCKFILE);
  const env = { ...process.env, PATH: join(ENV, "bin") + delimiter + process.env.PATH };
  // Not `npm ci`, which would first take every package away from running processes.
  await run("npm", ["install", ...OPTIONS], { cwd: ROOT, env });
}

/** @type {import("../runner").Step} */
module.exports = {
  title: "Installing the npm packages",
  stamp: join(STATE, "packages.stamp"),
  inputs,
  outputs: Object.keys({ ...dependencies, ...devDependencies }).map((name) => join(MODULES, name)),
  run: install,
};
