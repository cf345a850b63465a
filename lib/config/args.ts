import { check, checkNesting, forgottenAwait, LabError, quote } from "../base/errors";
import { withoutVersion } from "../base/stored";
import {
  currentPlugins,
  registeredPlugin,
  type Plugin,
  type PluginKind,
  type PluginRecord,
  type Plugins,
} from "./plugins";
import { fromReferenceNames } from "./reference-names";
import { otherGroup, pluginNames, resolveSettings, type ResolvedSettings } from "./resolve";
import { settingsSchema, WORD_DEFAULTS, type Settings } from "./schema";

/** Gives `Args` a property for each setting without listing them a second time. */
const WithSettings = class {} as new () => Readonly<ResolvedSettings>;

/** The settings that follow from the folder that a run starts from. */
type Inherit = (given: Settings) => Settings;

let inherit: Inherit = () => ({});

/** This folder runs in the browser too, so the part of the lab that can read folders plugs itself in. */
export function inheritWith(reader: Inherit): void {
  inherit = reader;
}

/** The checked, complete and unchangeable settings of a dataset, a model and its training. */
export class Args extends WithSettings {
  readonly #own: Settings;
  readonly #given: Settings;
  readonly #pinned?: Plugins;

  constructor(settings: Settings = {}, pinned?: Plugins) {
    super();
    if (settings instanceof Promise) throw forgottenAwait();
    if (settings === null || typeof settings !== "object" || Array.isArray(settings)) {
      throw new LabError(
        `The settings are ${quote(settings)}; they must be a mapping of names to values.`,
      );
    }
    if (settings instanceof Args) {
      [this.#own, this.#given] = [settings.#own, settings.#given];
      this.#pinned = pinned ?? settings.#pinned;
    } else {
      checkNesting(settings, "A setting");
      this.#own = fromReferenceNames(withoutVersion(settings, "The settings file"));
      // Pinned settings come from a run, and have inherited already.
      this.#given = { ...this.#own, ...(!pinned && inherit(this.#own)) };
      this.#pinned = pinned;
    }
    const { data: task } = settingsSchema.shape.task.safeParse(this.#given.task);
    const defaults = task === "words" ? WORD_DEFAULTS : {};
    const parsed = structuredClone(check(settingsSchema, { ...defaults, ...this.#given }));
    [this.#own, this.#given] = structuredClone([this.#own, this.#given]);
    Object.freeze(Object.assign(this, resolveSettings(parsed, this.#given, this.#pinned)));
  }

  /** A copy with some settings changed. Those that were derived, such as `world_seed`, follow. */
  with(changes: Settings): Args {
    return new Args({ ...this.#own, ...changes });
  }

  /** Like `with`, for another view of the same run: it keeps what was pinned and inherited. */
  variant(changes: Settings): Args {
    return new Args({ ...this.#given, ...changes }, this.#pinned);
  }

  /** A copy that keeps the registered functions as they are now, whatever is registered later. */
  pinned(): Args {
    return this.#pinned ? this : new Args(this, currentPlugins());
  }

  pins(): Plugins {
    return this.#pinned ?? currentPlugins();
  }

  /** Only the settings that were given or inherited, from which the rest follow. */
  given(): Settings {
    return structuredClone(this.#given);
  }

  /** Every setting that applies, with its value. */
  inEffect(): Settings {
    const other = otherGroup(this);
    return Object.fromEntries(Object.entries(this).filter(([name]) => !other.includes(name)));
  }

  /** The registered function of this kind that these settings name, if they name one. */
  plugin(kind: PluginKind): Plugin | undefined {
    const [, name] = pluginNames(this).find(([each]) => each === kind) ?? [];
    return name === undefined ? undefined : registeredPlugin(kind, name, this.#pinned);
  }

  plugins(): PluginRecord[] {
    return pluginNames(this).flatMap(([kind]) => this.plugin(kind)?.record ?? []);
  }
}

/** For files that go to other people, whose runs must not land in the author's store. */
export function portableSettings(args: Args): Settings {
  const settings = args.given();
  delete settings.output_base_dir;
  return settings;
}
