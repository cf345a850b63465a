/** The results and models that ship in data/. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { changedParts } from "../base/probe";
import type { Row } from "../base/rows";
import { DATA_FOLDER } from "../files/shipped";
import { loadModel, saveModel } from "../huggingface/load-save";
import type { Model } from "../models/model";
import { runKey } from "../runs/identity";
import { Run } from "../runs/run";
import { matching, selected, type Filter } from "../tables/rows";
import type { Job } from "./card";
import { lookUp } from "./lookup";
import { measureOnce } from "./measure";
import {
  measuresOf,
  partKey,
  readResult,
  recordedResultPath,
  resultPathIn,
  writeResult,
} from "./results";
import { runProbe } from "./run-probe";
import { trainRun, type TrainOptions } from "./train-run";

export function shippedModel(job: Job): string {
  return join(DATA_FOLDER, "models", runKey(job.args));
}

/** Copies a finished job's results from the run store to data/, beside those that other cards put there. */
export async function record(
  job: Job,
  folder: string,
  command: string,
  shipsModelOf?: Filter,
): Promise<void> {
  const measures = measuresOf(job).map(([, measure]) => measure);
  // Gives a probe to what format 1 stored without one.
  await measureOnce(new Run(folder, job.args), measures, {}, job.kind);
  const [stored, probe] = [readResult(resultPathIn(folder)), await runProbe(job.args, job.kind)];
  const path = recordedResultPath(job);
  const earlier = readResult(path);
  const isSameRun = changedParts(earlier.probe ?? {}, probe).length === 0;
  const parts = isSameRun ? earlier.parts : {};
  for (const measure of measures) parts[partKey(measure)] = stored.parts[partKey(measure)];
  writeResult(path, job.args, { provenance: { ...stored.provenance, command }, probe, parts });
  const isShipped = shipsModelOf && matching([job.labels], shipsModelOf).length > 0;
  if (!isShipped && (isSameRun || !existsSync(shippedModel(job)))) return;
  const model = new Run(folder, job.args).model();
  saveModel(model, shippedModel(job));
  model.dispose();
}

/** The final model of the first job with these labels. It is trained if it neither ships nor is stored. */
export async function modelOfJob(
  jobs: Job[],
  labels: Row,
  options: TrainOptions & { retrain?: boolean },
): Promise<Model> {
  const [first] = selected(
    jobs.map((job) => job.labels),
    labels,
  );
  const job = jobs.find((each) => each.labels === first)!;
  const isShipped =
    existsSync(shippedModel(job)) && (await lookUp(job, options.retrain)).status === "recorded";
  return isShipped ? loadModel(shippedModel(job)) : (await trainRun(job.args, options)).model();
}
