/** Compiles tfjs-node-gpu's binding against libtensorflow. */
const { mkdirSync, readFileSync, renameSync, rmSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { runCompiler } = require("../compiler");
const { ENV, MODULES, STATE } = require("../paths");
const { libraryFile } = require("../platform");
const environment = require("./environment");
const tensorflow = require("./tensorflow");

const PACKAGE = join(MODULES, "@tensorflow", "tfjs-node");
const BINDING = join(PACKAGE, "lib", "napi-v8", "tfjs_binding.node");
const SOURCES = ["tfjs_backend.cc", "tfjs_binding.cc"].map((name) =>
  join(PACKAGE, "binding", name),
);
const QUIET_SOURCE = join(__dirname, "quiet-logging.cc");
/** A library of its own, linked last, so that it starts before TensorFlow, which logs as it loads. */
const QUIET = join(tensorflow.folder, libraryFile("quiet_logging"));
const OPTIONS = [
  ...["-O2", "-shared", "-fPIC", "-std=c++17", "-DNAPI_VERSION=8"],
  ...["-I", join(tensorflow.folder, "include"), "-I", join(ENV, "include", "node")],
  // -Wl would split the path at a comma.
  ...["-Xlinker", "-rpath", "-Xlinker", tensorflow.folder],
  ...(process.platform === "darwin" ? ["-undefined", "dynamic_lookup"] : ["-Wl,--no-as-needed"]),
];

async function compile() {
  const draft = `${BINDING}.draft`;
  mkdirSync(dirname(BINDING), { recursive: true });
  rmSync(QUIET, { force: true });
  await runCompiler([...OPTIONS, QUIET_SOURCE, "-o", QUIET]);
  await runCompiler([...OPTIONS, ...SOURCES, ...tensorflow.libraries, QUIET, "-o", draft]);
  renameSync(draft, BINDING);
}

/** @type {import("../runner").Step} */
module.exports = {
  title: "Compiling the TensorFlow binding",
  stamp: join(STATE, "binding.stamp"),
  inputs: () => [
    ...environment.inputs(),
    ...tensorflow.inputs(),
    ...OPTIONS,
    ...[...SOURCES, QUIET_SOURCE].map((file) => readFileSync(file)),
  ],
  outputs: [BINDING, QUIET],
  run: compile,
};
