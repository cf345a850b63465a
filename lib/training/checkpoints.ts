/** A checkpoint is a model folder plus all that a resumed run needs to go on exactly as it would have. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LabError, messageOf } from "../config/errors";
import { toJson, versioned, withoutVersion } from "../config/stored";
import { saveModel } from "../models/folder";
import { openSafetensors, writeSafetensors } from "../models/safetensors";
import { WEIGHTS_FILE } from "../models/source";
import { removeFolder, writeFolder } from "../files/atomic";
import type { Trainer } from "./trainer";

const OPTIMIZER_FILE = "optimizer.safetensors";
const PROGRESS_FILE = "progress.json";

export type Metrics = { step: number } & Record<string, number | null>;

export interface Progress {
  /** Steps taken. Prompts are a function of their index, so this is also the position in the data. */
  step: number;
  /** The losses of the steps since `train_loss` was last logged. */
  unlogged: { sum: number; count: number };
  metrics: Metrics[];
}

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
