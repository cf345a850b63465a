/** Builds lib/ into dist/: CommonJS with declarations, and one bundle for the browser widgets. */
const { copyFileSync, existsSync, readFileSync, rmSync } = require("node:fs");
const { basename, join } = require("node:path");
const { listFiles, replaceFiles } = require("../files");
const { DIST, LOCKFILE, MODULES, PACKED_LOCKFILE, ROOT, STATE } = require("../paths");
const { run } = require("../programs");
const packages = require("./packages");

const LIB = join(ROOT, "lib");
const TSCONFIG = join(ROOT, "tsconfig.json");
const WIDGETS = join(LIB, "display", "widgets", "main.ts");
const DRAFT = join(STATE, "dist");
// By path, as node_modules/.bin/tsc is tslab's older fork.
const TSC = join(MODULES, "typescript", "bin", "tsc");

function inputs() {
  const sources = listFiles(LIB).filter((file) => /^[^.].*\.ts$/.test(basename(file)));
  return [
    ...packages.inputs(),
    readFileSync(TSCONFIG),
    ...sources.flatMap((file) => [file, readFileSync(join(LIB, file))]),
  ];
}

async function build() {
  rmSync(DRAFT, { recursive: true, force: true });
  // Types are left to `npm test`, which keeps the wait after an edit short.
  await run(process.execPath, [TSC, "--project", TSCONFIG, "--noCheck", "--outDir", DRAFT]);
  if (existsSync(WIDGETS)) {
    await require("esbuild").build({
      entryPoints: [WIDGETS],
      outfile: join(DRAFT, "widgets.js"),
      bundle: true,
      minify: true,
      platform: "browser",
      format: "iife",
    });
  }
  if (existsSync(LOCKFILE)) copyFileSync(LOCKFILE, join(DRAFT, basename(PACKED_LOCKFILE)));
  replaceFiles(DRAFT, DIST);
}

/** @type {import("../runner").Step} */
module.exports = {
  title: "Building the library",
  stamp: join(STATE, "library.stamp"),
  inputs,
  outputs: [join(DIST, "index.js")],
  run: build,
};
