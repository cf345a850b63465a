/** Whether a stored model can be scored on the tasks of its settings. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LabError } from "../base/errors";
import { changedParts, type Probe } from "../base/probe";
import { Args } from "../config/args";
import { shapeIn } from "../config/model-shape";
import { currentPlugins } from "../config/plugins";
import { format1References } from "./format-1";
import { shapeOf } from "./hub";
import { ModelFolder } from "./model-folder";
import { weightsProbe } from "./weights-probe";

/** Refuses weights of ours whose prompts or forward pass the library no longer computes as it did. */
export function checkStillComputed(source: ModelFolder, args: Args, ignored: string[] = []): void {
  const stored = source.config.cot_icl_probe as Probe | undefined;
  const parts = stored
    ? changedParts(
        stored,
        weightsProbe(args, args.pretrained_model === null ? shapeIn(args) : source.shape()),
      )
    : format1References().flatMap(({ args, probe }) =>
        changedParts(probe, weightsProbe(args, shapeOf(args))),
      );
  const changed = parts.filter((part) => !ignored.includes(part));
  if (changed.length === 0) return;
  throw new LabError(
    `${source.folder} was trained before an edit that changed the ${[...new Set(changed)].join(" and the ")}, so its scores would mean nothing now. Undo the edit, or train again.`,
  );
}

/** A run may go on from weights whose network has been edited since, but not in another world. */
export function checkSameWorld(folder: string): void {
  const source = new ModelFolder(folder);
  checkStillComputed(source, new Args(source.savedSettings(), currentPlugins()), ["model"]);
}

/** The papers' Python implementation keeps its args.json one or two folders above a checkpoint. */
export function refuseReferenceRun(folder: string): void {
  const paths = [".", "..", "../.."].map((up) => join(folder, up, "args.json")).filter(existsSync);
  if (!paths.some((path) => readFileSync(path, "utf8").includes('"reserved_token_ids"'))) return;
  throw new LabError(
    `${folder} comes from the papers' Python implementation. Its world was drawn from PyTorch's random streams, which this lab cannot rebuild, so it cannot be scored here. Its args.json is a valid config for a new run.`,
  );
}
