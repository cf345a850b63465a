/** Finds and runs other programs. */
const { accessSync, closeSync, constants, openSync, readFileSync } = require("node:fs");
const { basename, delimiter, join } = require("node:path");

const LINES_QUOTED = 3;

/** @param {string} file */
function isExecutable(file) {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * The first of these programs that is on PATH.
 * @param {...string} names
 */
function findProgram(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

/**
 * Runs a program with its output on standard error.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 * @returns {Promise<void>}
 */
function run(program, args, options) {
  // Loaded late, as the usual start runs no program.
  const { spawn } = require("node:child_process");
  return new Promise((resolve, reject) => {
    spawn(program, args, { stdio: ["ignore", 2, 2], ...options })
      .on("error", reject)
      .on("exit", (status, signal) => {
        if (status === 0) return resolve();
        const cause = signal ?? `status ${status}`;
        reject(new Error(`${basename(program)} ended with ${cause}; its output is above.`));
      });
  });
}

/**
 * Runs a program with its output added to a log, whose last lines explain a failure.
 * @param {string} log
 * @param {string} program
 * @param {string[]} args
 */
async function runLogged(log, program, args, env = process.env) {
  const file = openSync(log, "a");
  try {
    await run(program, args, { stdio: ["ignore", file, file], env });
  } catch (cause) {
    const end = readFileSync(log, "utf8").trim().split("\n").slice(-LINES_QUOTED).join("\n");
    throw new Error(`${basename(program)} failed. ${log} ends:\n${end}`, { cause });
  } finally {
    closeSync(file);
  }
}

module.exports = { findProgram, run, runLogged };
