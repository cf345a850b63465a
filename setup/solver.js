/** Creates a conda-forge environment with whatever tool the user has. */
const { readFileSync } = require("node:fs");
const { mkdtemp, rm } = require("node:fs/promises");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { findProgram, run, runLogged } = require("./programs");
const { report } = require("./report");

/** @typedef {(prefix: string, specs: string[]) => Promise<void>} Solver */

/** @param {string} prefix */
const logOf = (prefix) => `${prefix}.solver.log`;

const RATTLER = "py-rattler==0.30.0";
const RATTLER_SCRIPT = join(__dirname, "solve_with_rattler.py");

/**
 * @param {string} conda
 * @returns {Solver}
 */
function condaSolver(conda) {
  const options = ["--yes", "--override-channels", "--channel", "conda-forge"];
  return (prefix, specs) =>
    runLogged(logOf(prefix), conda, ["create", ...options, "--prefix", prefix, ...specs]);
}

/**
 * @param {string} uv
 * @returns {Solver}
 */
function uvSolver(uv) {
  const options = ["--no-project", "--python", ">=3.10", "--with", RATTLER];
  return (prefix, specs) =>
    runLogged(logOf(prefix), uv, ["run", ...options, RATTLER_SCRIPT, prefix, ...specs]);
}

/**
 * @param {string} python
 * @returns {Solver}
 */
function pipSolver(python) {
  return async (prefix, specs) => {
    report(`No conda tool is on PATH; fetching ${RATTLER} with pip`);
    const folder = await mkdtemp(join(tmpdir(), "cot-icl-rattler-"));
    const options = ["--quiet", "--no-user", "--only-binary", ":all:", "--target", folder];
    const env = { ...process.env, PIP_REQUIRE_VIRTUALENV: "0", PYTHONPATH: folder };
    try {
      await runLogged(logOf(prefix), python, ["-m", "pip", "install", ...options, RATTLER], env);
      await runLogged(logOf(prefix), python, [RATTLER_SCRIPT, prefix, ...specs], env);
    } finally {
      await rm(folder, { recursive: true });
    }
  };
}

/** @param {string} python */
function canInstallRattler(python) {
  const check = "import pip, sys; sys.exit(sys.version_info < (3, 10))";
  return run(python, ["-c", check], { stdio: "ignore" }).then(
    () => true,
    () => false,
  );
}

async function findTool() {
  const conda = findProgram("micromamba", "mamba", "conda");
  if (conda) return condaSolver(conda);
  const uv = findProgram("uv");
  if (uv) return uvSolver(uv);
  const python = findProgram("python3");
  if (python && (await canInstallRattler(python))) return pipSolver(python);
  throw new Error("Install micromamba, mamba, conda, uv, or Python 3.10+ with pip, and run again.");
}

/** Solvers name the exact processor, such as zen3, which a mirror may have no package for. */
function useGenericProcessorName() {
  if (process.platform === "linux" && /\bavx2\b/.test(readFileSync("/proc/cpuinfo", "utf8"))) {
    process.env.CONDA_OVERRIDE_ARCHSPEC ??= "x86_64_v3";
  }
}

/**
 * The solver replaces whatever is at the prefix.
 * @returns {Promise<Solver>}
 */
async function findSolver() {
  useGenericProcessorName();
  const solve = await findTool();
  return async (prefix, specs) => {
    await rm(prefix, { recursive: true, force: true });
    await rm(logOf(prefix), { force: true });
    await solve(prefix, specs);
  };
}

module.exports = { findSolver };
