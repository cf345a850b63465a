import { check, LabError, quote } from "../base/errors";
import { withoutVersion } from "../base/stored";
import { pluginRecord, type PluginRecord } from "./plugins";
import { fromReferenceNames } from "./reference-names";
import { idleSettings, pluginNames, resolveSettings, type ResolvedSettings } from "./resolve";
import { settingsSchema, WORD_DEFAULTS, type Settings } from "./schema";

/** Gives `Args` a property for each setting without listing them a second time. */
const WithSettings = class {} as new () => Readonly<ResolvedSettings>;

/** The checked, complete and unchangeable settings of a dataset, a model and its training. */
export class Args extends WithSettings {
  readonly #given: Settings;

  constructor(settings: Settings = {}) {
    super();
    if (settings === null || typeof settings !== "object" || Array.isArray(settings)) {
      throw new LabError(
        `The settings are ${quote(settings)}; they must be a mapping of names to values.`,
      );
    }
    const raw = settings instanceof Args ? settings.#given : settings;
    this.#given = structuredClone(fromReferenceNames(withoutVersion(raw, "The settings file")));
    const { data: task } = settingsSchema.shape.task.safeParse(this.#given.task);
    const defaults = task === "words" ? WORD_DEFAULTS : {};
    const parsed = check(settingsSchema, { ...defaults, ...this.#given });
    Object.freeze(Object.assign(this, resolveSettings(parsed, this.#given)));
  }

  /** A copy with some settings changed. Those that were derived, such as `world_seed`, follow. */
  with(changes: Settings): Args {
    return new Args({ ...this.#given, ...changes });
  }

  /** Only the settings that were given, from which the rest follow. */
  given(): Settings {
    return structuredClone(this.#given);
  }

  /** Every setting that plays a part, with its value. */
  inEffect(): Settings {
    const idle = idleSettings(this);
    return Object.fromEntries(Object.entries(this).filter(([name]) => !idle.includes(name)));
  }

  /** The registered functions that these settings name. */
  plugins(): PluginRecord[] {
    return pluginNames(this).flatMap(([kind, name]) => pluginRecord(kind, name) ?? []);
  }
}
