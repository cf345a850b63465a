import { resolve } from "node:path";
import { Args } from "../config/args";
import { currentPlugins, installPlugin, type PluginRecord } from "../config/plugins";
import type { Settings } from "../config/schema";
import { isFolder } from "../huggingface/hub";
import { storeOf } from "../runs/identity";
import type { Job } from "./card";

/** A job as plain data, for another process. */
export interface PackedJob extends Omit<Job, "args"> {
  settings: Settings;
  plugins: PluginRecord[];
}

export function packJob({ args, ...job }: Job): PackedJob {
  const output_base_dir = resolve(storeOf(args));
  // The other process may work in another folder.
  const base = args.pretrained_model;
  const folder = base !== null && isFolder(base) && { pretrained_model: resolve(base) };
  return {
    ...job,
    settings: {
      ...args.given(),
      ...folder,
      ...(args.init_from !== null && { init_from: resolve(args.init_from) }),
      output_base_dir,
    },
    plugins: args.plugins(),
  };
}

export function unpackJob({ settings, plugins, ...job }: PackedJob): Job {
  for (const record of plugins) installPlugin(record);
  return { ...job, args: new Args(settings, currentPlugins()) };
}
