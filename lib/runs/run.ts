import { accessSync, appendFileSync, constants, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LabError } from "../base/errors";
import { toJson, versioned, withoutVersion } from "../base/stored";
import { Args } from "../config/args";
import { writeFolder, writeWhole, writing } from "../files/atomic";
import { LOCK_FILE } from "../files/lock";
import { readMapping } from "../files/read-mapping";
import { loadModel, saveModel } from "../huggingface/load-save";
import { ModelFolder } from "../huggingface/model-folder";
import type { Model } from "../models/model";
import type { Metrics, RunStorage } from "../training/loop";
import { Checkpoints } from "./checkpoints";
import { differences, identityOf, type Identity } from "./identity";

const IDENTITY_FILE = "identity.json";

/** A run folder: the settings, the metrics, the checkpoints and the final model. */
export class Run implements RunStorage {
  readonly checkpoints: Checkpoints;

  constructor(
    readonly folder: string,
    readonly args: Args,
  ) {
    this.checkpoints = new Checkpoints(this.path("checkpoints"));
  }

  /** The run that a folder holds, with the settings that it was trained on. */
  static open(folder: string): Run {
    const path = join(folder, "args.json");
    if (!existsSync(path))
      throw new LabError(`${folder} is not a run folder: it has no args.json.`);
    const run = new Run(folder, new Args(readMapping(path)));
    // Its models are whole, so the folder that it started from may be gone.
    run.checkOwnership({ pretrained_model: undefined });
    return run;
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  isFinished(): boolean {
    return existsSync(this.path("final_model"));
  }

  /** False for a colleague's run, or one on a read-only disk. */
  isWritable(): boolean {
    try {
      accessSync(this.folder, constants.W_OK);
      return true;
    } catch {
      return false;
    }
  }

  /** The lines of metrics.jsonl, less one that is still being written. */
  metrics(): Metrics[] {
    const path = this.path("metrics.jsonl");
    const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => withoutVersion(JSON.parse(line), path));
  }

  /** The model at a checkpoint; by default the final one or, in an unfinished run, the newest. */
  model(step?: number): Model {
    return loadModel(this.modelFolder(step));
  }

  /** The folder with a fine-tuned model's shape and tokenizer. */
  source(step?: number): ModelFolder | undefined {
    const folder = this.modelFolder(step);
    return this.args.pretrained_model === null ? undefined : new ModelFolder(folder);
  }

  private modelFolder(step?: number): string {
    if (step === undefined && this.isFinished()) return this.path("final_model");
    const steps = this.checkpoints.steps();
    const chosen = step ?? steps[steps.length - 1];
    if (steps.length === 0) throw new LabError(`${this.folder} has no checkpoint yet.`);
    if (!steps.includes(chosen))
      throw new LabError(`checkpoint is ${step}; ${this.folder} has ${steps.join(", ")}.`);
    return this.checkpoints.path(chosen);
  }

  /** Refuses a folder that holds anything but this run. */
  checkOwnership(ignored: Identity = {}): void {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    if (names.includes(IDENTITY_FILE)) {
      const path = this.path(IDENTITY_FILE);
      const found = differences(
        { ...withoutVersion(readMapping(path), path), ...ignored },
        { ...identityOf(this.args), ...ignored },
      );
      if (found.length > 0)
        throw new LabError(`${this.folder} holds a different run: ${found.join("; ")}.`);
    } else if (names.some((name) => name !== LOCK_FILE && !name.startsWith(IDENTITY_FILE))) {
      throw new LabError(`${this.folder} holds files but no run. Choose a new or empty folder.`);
    }
  }

  /** Makes the folder this run's, with the metrics of the checkpoint that it goes on from. */
  begin(metrics: Metrics[]): void {
    writeWhole(this.path(IDENTITY_FILE), `${toJson(versioned(identityOf(this.args)), 2)}\n`);
    writeWhole(this.path("args.json"), `${toJson(versioned(this.args.inEffect()), 2)}\n`);
    writeWhole(this.path("metrics.jsonl"), metrics.map(metricsLine).join(""));
  }

  log(metrics: Metrics): void {
    const path = this.path("metrics.jsonl");
    writing(path, () => appendFileSync(path, metricsLine(metrics)));
  }

  finish(model: Model, metrics: Metrics[]): void {
    // Appended lines may not have reached the disk; a finished run's must have.
    writeWhole(this.path("metrics.jsonl"), metrics.map(metricsLine).join(""));
    writeFolder(this.path("final_model"), (draft) => saveModel(model, draft));
  }
}

function metricsLine(metrics: Metrics): string {
  return `${toJson(versioned(metrics))}\n`;
}
