/** Compiles tfjs-node-gpu's binding against the environment's libtensorflow. */
const { mkdirSync, readFileSync, renameSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { runCompiler } = require("../compiler");
const { ENV, MODULES, STATE } = require("../paths");
const environment = require("./environment");

const PACKAGE = join(MODULES, "@tensorflow", "tfjs-node");
const BINDING = join(PACKAGE, "lib", "napi-v8", "tfjs_binding.node");
const SOURCES = [
  join(PACKAGE, "binding", "tfjs_backend.cc"),
  join(PACKAGE, "binding", "tfjs_binding.cc"),
  join(__dirname, "quiet-logging.cc"),
];
const OPTIONS = [
  ...["-O2", "-shared", "-fPIC", "-std=c++17", "-DNAPI_VERSION=8"],
  ...["-I", join(ENV, "include"), "-I", join(ENV, "include", "node")],
  ...["-L", join(ENV, "lib"), "-ltensorflow", "-ltensorflow_framework", "-labsl_log_initialize"],
  // -Wl would split the path at a comma.
  ...["-Xlinker", "-rpath", "-Xlinker", join(ENV, "lib")],
  ...(process.platform === "darwin" ? ["-undefined", "dynamic_lookup"] : []),
];

async function compile() {
  const draft = `${BINDING}.draft`;
  mkdirSync(dirname(BINDING), { recursive: true });
  await runCompiler([...SOURCES, ...OPTIONS, "-o", draft]);
  renameSync(draft, BINDING);
}

/** @type {import("../runner").Step} */
module.exports = {
  title: "Compiling the TensorFlow binding",
  stamp: join(STATE, "binding.stamp"),
  inputs: () => [...environment.inputs(), ...OPTIONS, ...SOURCES.map((file) => readFileSync(file))],
  outputs: [BINDING],
  run: compile,
};
