/** A checkpoint is a model folder plus all that a resumed run needs to go on exactly as it would have. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LabError, messageOf } from "../base/errors";
import { toJson, versioned, withoutVersion } from "../base/stored";
import { removeFolder, writeFolder } from "../files/atomic";
import { checkpointSteps } from "../files/origin";
import { WEIGHTS_FILE } from "../huggingface/model-folder";
import { openSafetensors, writeSafetensors } from "../huggingface/safetensors";
import type { Progress } from "../training/loop";
import type { Trainer } from "../training/trainer";

const OPTIMIZER_FILE = "optimizer.safetensors";
const PROGRESS_FILE = "progress.json";

export class Checkpoints {
  constructor(private readonly folder: string) {}

  steps(): number[] {
    return checkpointSteps(this.folder);
  }

  path(step: number): string {
    return join(this.folder, String(step));
  }

  save(trainer: Trainer, progress: Progress): void {
    if (existsSync(this.path(progress.step))) return;
    writeFolder(this.path(progress.step), (draft) => {
      trainer.saveModel(draft);
      writeSafetensors(join(draft, OPTIMIZER_FILE), trainer.optimizerState());
      writeFileSync(join(draft, PROGRESS_FILE), toJson(versioned(progress)));
    });
    const keep = trainer.args.keep_checkpoints;
    if (keep !== null)
      for (const step of this.steps().slice(0, -keep)) removeFolder(this.path(step));
  }

  progress(step: number): Progress {
    const path = join(this.path(step), PROGRESS_FILE);
    return withoutVersion(JSON.parse(readFileSync(path, "utf8")), PROGRESS_FILE);
  }

  /** Puts a checkpoint into the trainer: by default the newest, if there is one. */
  restore(trainer: Trainer, step = this.steps().at(-1)): Progress | undefined {
    if (step === undefined) return undefined;
    const previous = this.steps().findLast((each) => each < step);
    const path = this.path(step);
    try {
      trainer.restore(
        openSafetensors(join(path, WEIGHTS_FILE)),
        openSafetensors(join(path, OPTIMIZER_FILE)),
      );
      return this.progress(step);
    } catch (error) {
      throw new LabError(
        `The checkpoint ${path} cannot be read: ${messageOf(error)}\nDelete that folder and run again to go on from step ${previous ?? 0}.`,
      );
    }
  }
}
