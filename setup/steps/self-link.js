/** Lets a checkout import "cot-icl-lab": tslab finds a package only in a node_modules. */
const { mkdirSync, rmSync, symlinkSync, writeFileSync } = require("node:fs");
const { join, relative } = require("node:path");
const { DIST, MODULES, STATE } = require("../paths");
const { name, version, main, types } = require("../../package.json");

// A stub, as a link to the whole checkout would make node_modules contain itself.
const STUB = join(MODULES, name);
const MANIFEST = JSON.stringify({ name, version, main, types });

async function link() {
  rmSync(STUB, { recursive: true, force: true });
  mkdirSync(STUB);
  writeFileSync(join(STUB, "package.json"), MANIFEST);
  symlinkSync(relative(STUB, DIST), join(STUB, "dist"));
}

/** @type {import("../runner").Step} */
module.exports = {
  title: `Linking the library as "${name}"`,
  stamp: join(STATE, "self-link.stamp"),
  inputs: () => [MANIFEST],
  outputs: [join(STUB, main)],
  run: link,
};
