import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Gives each test of a suite an empty folder, and returns a maker of paths in it. */
export function useScratchFolder() {
  let folder: string;
  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), "cot-icl set-up "))));
  afterEach(() => rmSync(folder, { recursive: true }));
  return (...names: string[]) => join(folder, ...names);
}
