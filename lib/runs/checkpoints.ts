/** A checkpoint is a model folder plus all that a resumed run needs to go on exactly as it would have. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LabError, messageOf } from "../base/errors";
import { toJson, versioned, withoutVersion } from "../base/stored";
import { removeFolder, writeFolder } from "../files/atomic";
import { saveModel } from "../huggingface/load-save";
import { WEIGHTS_FILE } from "../huggingface/model-folder";
import { openSafetensors, writeSafetensors } from "../huggingface/safetensors";
import type { Progress } from "../training/loop";
import type { Trainer } from "../training/trainer";

const OPTIMIZER_FILE = "optimizer.safetensors";
const PROGRESS_FILE = "progress.json";

export class Checkpoints {
  constructor(private readonly folder: string) {}

  steps(): number[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names
      .filter((name) => /^\d+$/.test(name))
      .map(Number)
      .sort((a, b) => a - b);
  }

  path(step: number): string {
    return join(this.folder, String(step));
  }

  save(trainer: Trainer, progress: Progress): void {
    if (existsSync(this.path(progress.step))) return;
    writeFolder(this.path(progress.step), (draft) => {
      saveModel(trainer.model, draft);
      writeSafetensors(join(draft, OPTIMIZER_FILE), trainer.optimizerState());
      writeFileSync(join(draft, PROGRESS_FILE), toJson(versioned(progress)));
    });
    const keep = trainer.args.keep_checkpoints;
    if (keep !== null)
      for (const step of this.steps().slice(0, -keep)) removeFolder(this.path(step));
  }

  /** Puts the newest checkpoint into the trainer, if there is one. */
  restore(trainer: Trainer): Progress | undefined {
    const [newest, previous] = this.steps().reverse();
    if (newest === undefined) return undefined;
    const path = this.path(newest);
    try {
      trainer.model.setWeights(openSafetensors(join(path, WEIGHTS_FILE)));
      trainer.setOptimizerState(openSafetensors(join(path, OPTIMIZER_FILE)));
      return withoutVersion(
        JSON.parse(readFileSync(join(path, PROGRESS_FILE), "utf8")),
        PROGRESS_FILE,
      );
    } catch (error) {
      throw new LabError(
        `The checkpoint ${path} cannot be read: ${messageOf(error)}\nDelete that folder and run again to go on from step ${previous ?? 0}.`,
      );
    }
  }
}
