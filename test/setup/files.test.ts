import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { listFiles, replaceFiles } from "../../setup/files.js";
import { useScratchFolder } from "./scratch.ts";

describe("replacing a build", () => {
  const path = useScratchFolder();

  it("updates files, adds new ones and drops stale ones", () => {
    for (const file of ["old/kept.js", "old/a/stale.js", "new/kept.js", "new/b/added.js"]) {
      mkdirSync(dirname(path(file)), { recursive: true });
      writeFileSync(path(file), file);
    }
    replaceFiles(path("new"), path("old"));
    assert.deepEqual(listFiles(path()), ["old/b/added.js", "old/kept.js"]);
    assert.equal(readFileSync(path("old/kept.js"), "utf8"), "new/kept.js");
  });
});
