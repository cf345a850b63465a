/** What makes two runs the same run. */
import { join } from "node:path";
import { quote } from "../base/errors";
import { Args } from "../config/args";
import { SETTING_GROUPS } from "../config/schema";
import { hashOf, spelling } from "../files/hash";
import { isFolder } from "../huggingface/hub";
import { ModelFolder } from "../huggingface/model-folder";

/** Rises when the same settings come to mean other data or another training, a changed default included. */
const RESULTS_VERSION = 1;

export type Identity = Record<string, unknown>;

/** Settings at their defaults are left out, so that a release can add one without changing any key. */
export function identityOf(args: Args): Identity {
  const defaults: Identity = { ...new Args() };
  const settings = Object.entries(args).filter(
    ([name, value]) =>
      !(name in SETTING_GROUPS.housekeeping) && spelling(value) !== spelling(defaults[name]),
  );
  const plugins = args
    .plugins()
    .map((plugin) => [`the code of ${plugin.kind} ${plugin.name}`, hashOf(plugin)]);
  // A folder is known by what it holds: it may move, and another model may take its place.
  const base = args.pretrained_model;
  const contents = base !== null &&
    isFolder(base) && { pretrained_model: `files ${new ModelFolder(base).fingerprint()}` };
  return {
    results_version: RESULTS_VERSION,
    ...Object.fromEntries([...settings, ...plugins]),
    ...contents,
  };
}

export function runKey(args: Args): string {
  return hashOf(identityOf(args));
}

export function defaultStore(): string {
  return process.env.COT_ICL_STORE || "runs";
}

/** Where the run store keeps the run of these settings. */
export function storedFolder(args: Args): string {
  return join(args.output_base_dir ?? defaultStore(), runKey(args));
}

export function differences(stored: Identity, wanted: Identity): string[] {
  const shown = (value: unknown): string =>
    value === undefined ? "the default" : quote(JSON.parse(spelling(value)));
  return Object.keys({ ...stored, ...wanted })
    .filter((name) => spelling(stored[name]) !== spelling(wanted[name]))
    .map((name) => `${name} is ${shown(stored[name])} there and ${shown(wanted[name])} here`);
}
