/** Does one run of a card: whatever of its training and its evaluations the store still lacks. */
import { Run } from "../runs/run";
import type { Job } from "./card";
import { folderOf } from "./lookup";
import { measureOnce } from "./measure";
import { measuresOf } from "./results";
import { trainRun } from "./train-run";

export interface JobHooks {
  signal?: AbortSignal;
  onProgress?(fraction: number): void;
}

/** Returns the folder that has its results. */
export async function completeJob(
  job: Job,
  { signal, onProgress }: JobHooks = {},
): Promise<string> {
  const { args, kind } = job;
  const run =
    kind === "training"
      ? await trainRun(args, { signal, onStep: (step, total) => onProgress?.(step / total) })
      : new Run(await folderOf(job), args);
  const measures = measuresOf(job).map(([, measure]) => measure);
  await measureOnce(run, measures, { signal, ...(kind !== "training" && { onProgress }) }, kind);
  return run.folder;
}
