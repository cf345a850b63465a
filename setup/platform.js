/** The platforms that TensorFlow has wheels for, and what differs between them. */
const { existsSync } = require("node:fs");
const { findProgram } = require("./programs");

const CPU_WHEELS = new Map([
  ["linux x64", "tensorflow-cpu"],
  ["linux arm64", "tensorflow"],
  ["darwin arm64", "tensorflow"],
]);

const THIS_PLATFORM = `${process.platform} ${process.arch}`;

function cpuWheel() {
  const wheel = CPU_WHEELS.get(THIS_PLATFORM);
  if (wheel) return wheel;
  throw new Error(
    `TensorFlow has no build for ${THIS_PLATFORM}. Use Linux (x86-64 or Arm), Apple silicon with an arm64 Node, or WSL 2 on Windows.`,
  );
}

/** What CONDA_OVERRIDE_CUDA asks for, if it is set. */
function askedForCuda() {
  const override = process.env.CONDA_OVERRIDE_CUDA;
  return override === undefined ? undefined : override !== "";
}

function wantsCuda() {
  if (THIS_PLATFORM !== "linux x64") return false;
  return (
    askedForCuda() ??
    (existsSync("/proc/driver/nvidia/version") || findProgram("nvidia-smi") !== undefined)
  );
}

/** @param {string} name */
const libraryFile = (name) =>
  process.platform === "darwin" ? `lib${name}.2.dylib` : `lib${name}.so.2`;

module.exports = { askedForCuda, cpuWheel, libraryFile, wantsCuda };
