/** What a run inherits from the folder that it starts from. Importing this makes `Args` do so. */
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { LabError, quote } from "../base/errors";
import { Args, inheritWith } from "../config/args";
import { withoutUnheeded } from "../config/idle";
import { checkedShape, SHAPE_SETTINGS, shapeIn } from "../config/model-shape";
import { currentPlugins } from "../config/plugins";
import type { Settings } from "../config/schema";
import { spelling } from "./hash";
import { readMapping } from "./read-mapping";

const WORLD = [
  "world_seed",
  "vocab_size",
  "n_dims",
  "data_initializer_range",
  "processor",
  "activation",
  "H_num_layers",
] as const;
const POOL = ["num_unique_H", "ablation_fixed_dag", "held_out_dags", "plugin_settings"] as const;

export function checkpointSteps(folder: string): number[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .sort((a, b) => a - b);
}

/** The folder itself if it is a model's. For a run, its final model or else its newest checkpoint. */
export function modelFolderIn(path: string): string | undefined {
  const newest = checkpointSteps(join(path, "checkpoints")).at(-1);
  const places = [path, join(path, "final_model"), join(path, "checkpoints", String(newest))];
  return places.find((place) => existsSync(join(place, "config.json")));
}

export function originOf(init_from: string): string {
  const folder = modelFolderIn(init_from);
  if (folder) return folder;
  throw new LabError(
    `init_from is ${quote(init_from)}; it must be the folder of a checkpoint, or of a run that has one.`,
  );
}

export function savedSettingsOf(config: Record<string, unknown>): Settings | undefined {
  const saved = config.cot_icl_lab as Settings | undefined;
  return saved && withoutUnheeded(saved);
}

export function savedSettingsIn(folder: string): Settings | undefined {
  return savedSettingsOf(readMapping(join(folder, "config.json")));
}

function inherited(given: Settings): Settings {
  const { init_from: start, pretrained_model: base } = given;
  const named = (origin: Args, names: readonly (keyof Settings)[]): Settings =>
    Object.fromEntries(
      names.filter((name) => given[name] === undefined).map((name) => [name, origin[name]]),
    );
  if (typeof start !== "string") {
    // Going on from a model of ours stays in its world, whatever the seed.
    const saved =
      typeof base === "string" &&
      modelFolderIn(base.trim()) === base.trim() &&
      savedSettingsIn(base.trim());
    return saved ? named(new Args(saved, currentPlugins()), WORLD) : {};
  }
  // Stored settings have inherited already, and their origin may be gone.
  if (given.world_seed !== undefined && !modelFolderIn(start.trim())) return {};
  const folder = originOf(start.trim());
  const saved = savedSettingsIn(folder);
  if (!saved)
    throw new LabError(
      `init_from is ${quote(start)}, which this lab did not save, so it has no world to give. Name it as pretrained_model.`,
    );
  const origin = new Args(saved, currentPlugins());
  const world = named(origin, [...WORLD, ...POOL]);
  if (origin.pretrained_model !== null) {
    if (base != null && resolve(base) !== resolve(folder))
      throw new LabError("init_from and pretrained_model are both set; keep one.");
    return { ...world, ...named(origin, ["task", "token_offset"]), pretrained_model: folder };
  }
  const shape = checkedShape({
    ...shapeIn(origin),
    ...Object.fromEntries(
      Object.entries(given).filter(
        ([name, value]) => name in shapeIn(origin) && value !== undefined,
      ),
    ),
  });
  const clash = SHAPE_SETTINGS.find((name) => spelling(shape[name]) !== spelling(origin[name]));
  if (clash)
    throw new LabError(
      `${clash} is ${quote(given[clash])}, but init_from gives the architecture, which has ${quote(origin[clash])}.`,
    );
  return { ...world, ...named(origin, SHAPE_SETTINGS) };
}

inheritWith(inherited);
