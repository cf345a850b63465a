/** The C++ compiler: the user's own, or else one in the environment. */
const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { ENV } = require("./paths");
const { findProgram, run } = require("./programs");

const CONDA_COMPILER =
  process.platform === "darwin"
    ? { spec: "clangxx", name: "clang++", options: [] }
    : // The options that conda-forge adds to GCC's built-in ones break on a path with a space.
      { spec: "gxx", name: "g++", options: ["-specs=builtin.specs"] };

const findSystemCompiler = () => findProgram("c++", "g++", "clang++");

function compilerSpecs() {
  return findSystemCompiler() ? [] : [CONDA_COMPILER.spec];
}

/** @param {string[]} args */
function runCompiler(args) {
  const own = join(ENV, "bin", CONDA_COMPILER.name);
  if (existsSync(own)) return run(own, [...CONDA_COMPILER.options, ...args]);
  return run(findSystemCompiler() ?? "c++", args);
}

module.exports = { compilerSpecs, runCompiler };
