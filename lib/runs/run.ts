import {
  accessSync,
  appendFileSync,
  constants,
  existsSync,
  readdirSync,
  readFileSync,
} from "node:fs";
import { join } from "node:path";
import { LabError } from "../base/errors";
import type { Probe } from "../base/probe";
import { toJson, versioned, withoutVersion } from "../base/stored";
import { Args } from "../config/args";
import { idleSettings, withoutUnheeded } from "../config/idle";
import { currentPlugins } from "../config/plugins";
import type { Settings } from "../config/schema";
import { writeFolder, writeWhole, writing } from "../files/atomic";
import { LOCK_FILE } from "../files/lock";
import { modelFolderIn, savedSettingsIn } from "../files/origin";
import { readMapping } from "../files/read-mapping";
import { loadModel } from "../huggingface/load-save";
import { ModelFolder } from "../huggingface/model-folder";
import { refuseReferenceRun } from "../huggingface/world-check";
import type { Model } from "../models/model";
import type { Metrics, RunStorage } from "../training/loop";
import type { Trainer } from "../training/trainer";
import { Checkpoints } from "./checkpoints";
import { differences, identityOf, type Identity } from "./identity";

export const IDENTITY_FILE = "identity.json";
const PROBE_FILE = "probe.json";

function readStored<T extends object>(path: string): T | undefined {
  return existsSync(path) ? (withoutVersion(readMapping(path), path) as T) : undefined;
}

export function storedIdentity(folder: string): Identity | undefined {
  return readStored(join(folder, IDENTITY_FILE));
}

/** What the library computed when this folder's work began. Format 1 has none. */
export function storedProbe(folder: string): Probe | undefined {
  return readStored(join(folder, PROBE_FILE));
}

export function storeProbe(folder: string, probe: Probe): void {
  writeWhole(join(folder, PROBE_FILE), `${toJson(versioned(probe))}\n`);
}

/** A run folder: the settings, the metrics, the checkpoints and the final model. */
export class Run implements RunStorage {
  readonly args: Args;
  readonly checkpoints: Checkpoints;

  constructor(
    readonly folder: string,
    args: Args,
  ) {
    this.args = args.pinned();
    this.checkpoints = new Checkpoints(this.path("checkpoints"));
  }

  /** The run that a folder holds, with the settings that it was trained on. */
  static open(folder: string): Run {
    refuseReferenceRun(folder);
    const path = join(folder, "args.json");
    if (!existsSync(path))
      throw new LabError(`${folder} is not a run folder: it has no args.json.`);
    const argsOf = (settings: Settings): Args => new Args(settings, currentPlugins());
    const whole = argsOf(withoutUnheeded(readMapping(path)));
    // A model remembers which settings were given, so that `with` derives the others as it did at first.
    const model = modelFolderIn(folder);
    const given = model && savedSettingsIn(model);
    const ignored = [...idleSettings(whole), "pretrained_model", "init_from"];
    const isSame = given && differences({ ...argsOf(given) }, { ...whole }, ignored).length === 0;
    const run = new Run(folder, isSame ? argsOf({ ...given, ...storeSetting(whole) }) : whole);
    // Its models are whole, so the folder that it started from may be gone.
    run.checkOwnership(ignored);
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
    return loadModel(this.modelFolder(step), storeSetting(this.args), this.args.pins());
  }

  /** The folder with a fine-tuned model's shape and tokenizer. */
  source(step?: number): ModelFolder | undefined {
    const folder = this.modelFolder(step);
    return this.args.pretrained_model === null ? undefined : new ModelFolder(folder);
  }

  modelFolder(step?: number): string {
    if (step === undefined && this.isFinished()) return this.path("final_model");
    const steps = this.checkpoints.steps();
    const chosen = step ?? steps[steps.length - 1];
    if (steps.length === 0) throw new LabError(`${this.folder} has no checkpoint yet.`);
    if (!steps.includes(chosen))
      throw new LabError(`checkpoint is ${step}; ${this.folder} has ${steps.join(", ")}.`);
    return this.checkpoints.path(chosen);
  }

  /** Refuses a folder that holds anything but this run. */
  checkOwnership(ignored = idleSettings(this.args)): void {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    if (names.includes(IDENTITY_FILE)) {
      const found = differences(storedIdentity(this.folder)!, identityOf(this.args), ignored);
      if (found.length > 0)
        throw new LabError(`${this.folder} holds a different run: ${found.join("; ")}.`);
    } else if (
      names.some(
        (name) => ![LOCK_FILE, IDENTITY_FILE, PROBE_FILE].some((own) => name.startsWith(own)),
      )
    ) {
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

  finish(trainer: Trainer, metrics: Metrics[]): void {
    // Appended lines may not have reached the disk; a finished run's must have.
    writeWhole(this.path("metrics.jsonl"), metrics.map(metricsLine).join(""));
    writeFolder(this.path("final_model"), (draft) => trainer.saveModel(draft));
  }
}

/** The one setting that a run has and its saved models do not. */
function storeSetting({ output_base_dir }: Args): Settings {
  return output_base_dir === undefined ? {} : { output_base_dir };
}

function metricsLine(metrics: Metrics): string {
  return `${toJson(versioned(metrics))}\n`;
}
