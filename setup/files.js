/** Operations on whole folders. */
const fs = require("node:fs");
const { dirname, join } = require("node:path");

/**
 * The files at any depth of a folder, relative to it.
 * @param {string} folder
 * @returns {string[]}
 */
function listFiles(folder) {
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) =>
      entry.isDirectory()
        ? listFiles(join(folder, entry.name)).map((file) => join(entry.name, file))
        : [entry.name],
    )
    .sort();
}

/**
 * Leaves `target` with just the files of `source`, which is used up. Each file is swapped in one
 * move, so a process that loads from `target` meanwhile finds none missing or half written.
 * @param {string} source
 * @param {string} target
 */
function replaceFiles(source, target) {
  const files = listFiles(source);
  for (const file of files) {
    fs.mkdirSync(dirname(join(target, file)), { recursive: true });
    fs.renameSync(join(source, file), join(target, file));
  }
  for (const file of listFiles(target)) {
    if (!files.includes(file)) fs.rmSync(join(target, file));
  }
  fs.rmSync(source, { recursive: true });
}

module.exports = { listFiles, replaceFiles };
