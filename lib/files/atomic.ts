/** Writing that a crash or a full disk cannot leave half done. */
import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
} from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { LabError, messageOf } from "../base/errors";

export function writing(path: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    throw new LabError(
      `Could not write ${path}: ${messageOf(error)}. What was saved before is intact.`,
    );
  }
}

export function writeWhole(path: string, text: string): void {
  writing(path, () => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileAtomic.sync(path, text);
  });
}

function flush(path: string): void {
  const file = openSync(path, "r");
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

/** One name for all of a folder's drafts, so that the next write clears what a crash left. */
function draftBeside(path: string): string {
  return join(dirname(path), ".draft");
}

/** The folder appears complete or not at all. The caller holds the lock. */
export function writeFolder(path: string, fill: (draft: string) => void): void {
  const draft = draftBeside(path);
  writing(path, () => {
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    try {
      fill(draft);
      for (const name of readdirSync(draft, { recursive: true, encoding: "utf8" }))
        flush(join(draft, name));
      renameSync(draft, path);
      flush(dirname(path));
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  });
}

/** The folder is complete until it is gone. */
export function removeFolder(path: string): void {
  rmSync(draftBeside(path), { recursive: true, force: true });
  renameSync(path, draftBeside(path));
  rmSync(draftBeside(path), { recursive: true });
}
