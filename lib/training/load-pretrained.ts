import { LabError } from "../base/errors";
import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { fetchFor, sourceOf, type FetchOptions } from "../huggingface/hub";
import { refuseReferenceRun } from "../huggingface/world-check";
import { Model } from "../models/model";
import { checkFits } from "./costs";

/** The untuned `pretrained_model` of these settings, which is downloaded if it fits and is not here yet. */
export async function loadPretrained(
  settings: Args | Settings,
  { signal }: Pick<FetchOptions, "signal"> = {},
): Promise<Model> {
  const args = new Args(settings);
  if (args.pretrained_model === null)
    throw new LabError(
      "The settings name no pretrained_model; a new model has to be trained first.",
    );
  await fetchFor(args, { signal, weights: false });
  checkFits(args, "reading");
  await fetchFor(args, { signal });
  const source = sourceOf(args)!;
  const checkWorld = (): void => refuseReferenceRun(source.folder);
  return new Model(args, { source, checkWorld }).initialize();
}
