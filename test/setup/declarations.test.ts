import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { listFiles } from "../../setup/files.js";

const DIST = join(import.meta.dirname, "..", "..", "dist");

describe("the type declarations", () => {
  // The compiler refuses to infer such a name once the lab lies in a project's node_modules.
  it("name no package that their source does not import", () => {
    const declarations = listFiles(DIST).filter((file) => file.endsWith(".d.ts"));
    assert.ok(declarations.length > 100);
    assert.deepEqual(
      declarations.filter((file) => /import\("[^.]/.test(readFileSync(join(DIST, file), "utf8"))),
      [],
    );
  });
});
