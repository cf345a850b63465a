/** Where set-up puts things. The root is a checkout, or the package's folder in a node_modules. */
const { dirname, join } = require("node:path");

const ROOT = dirname(__dirname);
const STATE = join(ROOT, ".cot-icl");

module.exports = {
  ROOT,
  STATE,
  ENV: join(STATE, "env"),
  WHEELS: join(STATE, "wheels"),
  SETUP_LOCK: join(STATE, "lock"),
  MODULES: join(ROOT, "node_modules"),
  DIST: join(ROOT, "dist"),
  LOCKFILE: join(ROOT, "package-lock.json"),
  /** npm leaves package-lock.json out of a package, so the build carries a copy. */
  PACKED_LOCKFILE: join(ROOT, "dist", "npm-lock.json"),
};
