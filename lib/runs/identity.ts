/** What makes two runs the same run. */
import { quote } from "../base/errors";
import { Args } from "../config/args";
import { idleSettings } from "../config/idle";
import { SETTING_GROUPS } from "../config/schema";
import { hashOf, sampledHash, spelling } from "../files/hash";
import { modelFolderIn, originOf } from "../files/origin";
import { isFolder } from "../huggingface/hub";
import { ModelFolder } from "../huggingface/model-folder";

/** Part of every stored key. Probes, and not this number, notice edits to the library. */
const RESULTS_VERSION = 1;

export type Identity = Record<string, unknown>;

let defaults: Identity | undefined;

/** Settings at their defaults are left out, so that a release can add one without changing any key. */
export function identityOf(args: Args, ignored = idleSettings(args)): Identity {
  const plugins = args
    .plugins()
    .map((plugin) => [`the code of ${plugin.kind} ${plugin.name}`, hashOf(plugin)]);
  // A folder is known by what it holds: it may move, and another model may take its place.
  const { pretrained_model: base, init_from: start } = args;
  return {
    ...settingsIdentity(args, ignored),
    ...Object.fromEntries(plugins),
    ...(base !== null &&
      isFolder(base) && {
        pretrained_model: `files ${sampledHash(new ModelFolder(base).files())}`,
      }),
    ...(start !== null &&
      modelFolderIn(start) && {
        init_from: `files ${sampledHash(new ModelFolder(originOf(start)).files())}`,
      }),
  };
}

function settingsIdentity(args: Args, ignored: string[]): Identity {
  const own = Object.entries(args).filter(
    ([name, value]) =>
      !ignored.includes(name) &&
      spelling(value) !== spelling((defaults ??= { ...new Args() })[name]),
  );
  return { results_version: RESULTS_VERSION, ...Object.fromEntries(own) };
}

export function runKey(args: Args): string {
  return hashOf(identityOf(args));
}

/** Format 1 counted the settings that play no part, and its runs are still under those keys. */
export function format1Key(args: Args): string {
  return hashOf(identityOf(args, Object.keys(SETTING_GROUPS.housekeeping)));
}

export function defaultStore(): string {
  return process.env.COT_ICL_STORE || "runs";
}

export function storeOf(args: Args): string {
  return args.output_base_dir ?? defaultStore();
}

export function differences(stored: Identity, wanted: Identity, ignored: string[]): string[] {
  const shown = (value: unknown): string =>
    value === undefined ? "the default" : quote(JSON.parse(spelling(value)));
  return Object.keys({ ...stored, ...wanted })
    .filter((name) => !ignored.includes(name) && spelling(stored[name]) !== spelling(wanted[name]))
    .map((name) => `${name} is ${shown(stored[name])} there and ${shown(wanted[name])} here`);
}
