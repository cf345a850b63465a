import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { jupyterEnvironment } from "../../dist/jupyter/environment.js";

export const ROOT = join(import.meta.dirname, "../..");

/** A folder for a suite. It lies inside the checkout, where cells can import "cot-icl-lab". */
export function useWorkspace() {
  const workspace = { folder: "" };
  before(() => {
    mkdirSync(join(ROOT, "build"), { recursive: true });
    workspace.folder = mkdtempSync(join(ROOT, "build", "test notebooks "));
  });
  after(() => rmSync(workspace.folder, { recursive: true, force: true }));
  return workspace;
}

/** A cell is its code, or the fields in which it differs from a code cell. */
export function writeNotebook(file, cells) {
  const complete = cells.map((cell, index) => {
    const given = typeof cell === "string" ? { source: cell } : cell;
    const code = given.cell_type ? {} : { cell_type: "code", execution_count: null, outputs: [] };
    return { id: `cell-${index}`, metadata: {}, ...code, ...given };
  });
  const kernelspec = { name: "tslab", display_name: "TypeScript", language: "typescript" };
  const notebook = { cells: complete, metadata: { kernelspec }, nbformat: 4, nbformat_minor: 5 };
  writeFileSync(file, JSON.stringify(notebook));
  return file;
}

/** The answers of a fresh kernel to [request, code] pairs; converse.py names the requests. */
export async function converse(cwd, requests) {
  const python = join(process.env.COT_ICL_ENV, "bin", "python");
  const running = promisify(execFile)(python, [join(import.meta.dirname, "converse.py")], {
    cwd,
    env: jupyterEnvironment(),
  });
  running.child.stdin.end(JSON.stringify(requests));
  return JSON.parse((await running).stdout);
}
