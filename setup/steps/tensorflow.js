/** libtensorflow and its headers, from TensorFlow's own wheels. The lab uses none of their Python. */
const { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { ENV, STATE, WHEELS } = require("../paths");
const { askedForCuda, cpuWheel, libraryFile, wantsCuda } = require("../platform");
const { runLogged } = require("../programs");
const { report } = require("../report");

const VERSION = "2.22.1";
const PYTHON = join(ENV, "bin", "python");
const FOLDER = join(WHEELS, "tensorflow");
const LIBRARIES = ["tensorflow_framework", "tensorflow_cc"].map((name) =>
  join(FOLDER, libraryFile(name)),
);
/** What was installed. The library reads it too. */
const BUILD = join(STATE, "tensorflow.json");
const LOG = join(STATE, "tensorflow.log");

/** @param {string[]} requirements */
function pipInstall(requirements) {
  const options = ["--no-deps", "--no-compile", "--no-user", "--only-binary", ":all:"];
  const args = ["-I", "-m", "pip", "install", ...options, "--target", WHEELS, ...requirements];
  return runLogged(LOG, PYTHON, args, { ...process.env, PIP_REQUIRE_VIRTUALENV: "0" });
}

/** The requirements of tensorflow[and-cuda] that the extra adds. */
function nvidiaRequirements() {
  const info = readdirSync(WHEELS).filter((name) => name.endsWith(".dist-info"))[0];
  const metadata = readFileSync(join(WHEELS, info, "METADATA"), "utf8");
  return [...metadata.matchAll(/^Requires-Dist: (.+); extra == "and-cuda"$/gm)].map(
    (found) => found[1],
  );
}

/**
 * @param {boolean} hasCuda
 * @param {string} [fallback] Why the CUDA build was given up.
 */
async function installBuild(hasCuda, fallback) {
  const name = hasCuda ? "tensorflow" : cpuWheel();
  rmSync(WHEELS, { recursive: true, force: true });
  await pipInstall([`${name}==${VERSION}`]);
  if (hasCuda) {
    report("Fetching NVIDIA's libraries (about 4 GB)");
    await pipInstall(nvidiaRequirements());
  }
  const trial = [join(__dirname, "..", "try_libraries.py"), ...(hasCuda ? ["--cuda"] : [])];
  await runLogged(LOG, PYTHON, ["-I", ...trial, ...LIBRARIES]);
  const build = { name: hasCuda ? `${name}[and-cuda]` : name, hasCuda, fallback };
  writeFileSync(BUILD, JSON.stringify(build));
}

async function install() {
  rmSync(LOG, { force: true });
  if (!wantsCuda()) return installBuild(false);
  try {
    await installBuild(true);
  } catch (error) {
    const cause = `the CUDA build failed: ${/** @type {Error} */ (error).message}`;
    report(`Taking the CPU build, because ${cause}`);
    await installBuild(false, cause);
  }
}

/** A driver alone changes nothing later on: a cluster's nodes share one build, and only some have a GPU. */
function isAskedToChange() {
  if (askedForCuda() === undefined || !existsSync(BUILD)) return false;
  const { hasCuda, fallback } = JSON.parse(readFileSync(BUILD, "utf8"));
  return wantsCuda() !== hasCuda && fallback === undefined;
}

/** @type {import("../runner").Step & { folder: string, libraries: string[] }} */
module.exports = {
  title: `Fetching TensorFlow ${VERSION}`,
  stamp: join(STATE, "tensorflow.stamp"),
  inputs: () => [WHEELS, VERSION],
  outputs: [...LIBRARIES, BUILD],
  isOutdated: isAskedToChange,
  run: install,
  folder: FOLDER,
  libraries: LIBRARIES,
};
