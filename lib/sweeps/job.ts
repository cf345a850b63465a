/** Does one run of a card: whatever of its training and its evaluations the store still lacks. */
import { resolve } from "node:path";
import { Args } from "../config/args";
import { installPlugin, type PluginRecord } from "../config/plugins";
import type { Settings } from "../config/schema";
import { isFolder } from "../huggingface/hub";
import { defaultStore } from "../runs/identity";
import { Run } from "../runs/run";
import type { Job } from "./card";
import { measureOnce } from "./measure";
import { jobFolder, measuresOf } from "./results";
import { trainRun } from "./train-run";

/** A job as plain data, for another process. */
export interface PackedJob extends Omit<Job, "args"> {
  settings: Settings;
  plugins: PluginRecord[];
}

export function packJob({ args, ...job }: Job): PackedJob {
  const output_base_dir = resolve(args.output_base_dir ?? defaultStore());
  // The other process may work in another folder.
  const base = args.pretrained_model;
  const folder = base !== null && isFolder(base) && { pretrained_model: resolve(base) };
  return {
    ...job,
    settings: { ...args.given(), ...folder, output_base_dir },
    plugins: args.plugins(),
  };
}

export function unpackJob({ settings, plugins, ...job }: PackedJob): Job {
  plugins.forEach(installPlugin);
  return { ...job, args: new Args(settings) };
}

export interface JobHooks {
  signal?: AbortSignal;
  onProgress?(fraction: number): void;
}

export async function completeJob(job: Job, { signal, onProgress }: JobHooks = {}): Promise<void> {
  const { args } = job;
  if (job.kind === "training")
    await trainRun(args, { signal, onStep: (step, total) => onProgress?.(step / total) });
  await measureOnce(
    new Run(jobFolder(job), args),
    measuresOf(job).map(([, measure]) => measure),
    { signal },
    job.kind === "training",
  );
}
