/**
 * The user's own functions. Each is kept as source text plus the values it declares, and is rebuilt
 * from them before use. That text is therefore its whole identity: it can key a run, and travel to
 * a worker process, with no hidden closure to go stale.
 */
import { isPlainObject } from "../base/collections";
import { checkNesting, LabError, messageOf, quote, unknownChoice } from "../base/errors";
import { toJson } from "../base/stored";

export const BUILT_IN = {
  dag_strategy: ["random", "markov"],
  processor: ["mlp"],
  prompt_strategy: [
    "standard",
    "cot",
    "standard_special_token",
    "cot_special_token",
    "hybrid_special_token",
  ],
  recipe: ["power_law"],
  model_type: ["llama", "qwen2", "qwen3"],
} as const;

export type PluginKind = keyof typeof BUILT_IN;

export interface PluginOptions {
  /** The outside values that the function mentions, by name: plain data or other such functions. */
  uses?: Record<string, unknown>;
}

export interface PluginRecord {
  kind: PluginKind;
  name: string;
  source: string;
  special_tokens?: boolean;
}

type AnyFunction = (...parameters: never[]) => unknown;

export interface Plugin {
  record: PluginRecord;
  /** Rebuilt from the record. */
  call: AnyFunction;
  /** The user's own closure, while it is the one that is registered. */
  original?: AnyFunction;
}

export type Plugins = ReadonlyMap<string, Plugin>;

const plugins = new Map<string, Plugin>();

function sourceOf(value: unknown): string {
  if (typeof value === "function") return withoutCellScope(String(value));
  if (typeof value === "number") return Object.is(value, -0) ? "-0" : String(value);
  if (typeof value === "bigint") return `${value}n`;
  if (Array.isArray(value)) return `[${value.map(sourceOf).join(", ")}]`;
  if (value === null || ["string", "boolean", "undefined"].includes(typeof value))
    return String(JSON.stringify(value));
  if (!isPlainObject(value)) {
    throw new LabError(
      `uses holds a ${Object(value).constructor?.name}; it may hold plain data and functions.`,
    );
  }
  const entries = Object.entries(value).map(
    ([key, each]) => `${JSON.stringify(key)}: ${sourceOf(each)}`,
  );
  return `{${entries.join(", ")}}`;
}

/** tslab compiles a cell's variable `x` to `exports.x`. Quoted text and longer paths are left alone. */
function withoutCellScope(source: string): string {
  return source.replace(/("[^"\n]*"|'[^'\n]*')|(?<![\w$]|[^.]\.)exports\.(?=[\w$])/g, "$1");
}

export function registerPlugin(
  kind: PluginKind,
  name: string,
  definition: AnyFunction,
  { uses = {}, ...traits }: PluginOptions & { special_tokens?: boolean } = {},
): void {
  if ((BUILT_IN[kind] as readonly string[]).includes(name)) {
    throw new LabError(`The ${kind} ${quote(name)} is built in; give yours another name.`);
  }
  checkNesting(uses, "uses");
  const declarations = Object.entries(uses).map(
    ([key, value]) => `const ${key} = ${sourceOf(value)};\n`,
  );
  const source = `${declarations.join("")}return ${sourceOf(definition)};`;
  installPlugin({ kind, name, source, ...traits }, definition);
}

export function installPlugin(record: PluginRecord, original?: AnyFunction): void {
  const key = `${record.kind}/${record.name}`;
  let rebuilt: AnyFunction;
  try {
    rebuilt = new Function(`"use strict";\n${record.source}`)();
  } catch (error) {
    throw new LabError(
      `The ${record.kind} ${quote(record.name)} cannot be kept as text (${messageOf(error)}). Write it and what it uses as arrow functions, such as (x) => Math.tanh(x).`,
    );
  }
  // The variables that a replaced closure reads may have moved on.
  delete plugins.get(key)?.original;
  plugins.set(key, { record, call: explained(record, rebuilt), original });
}

/**
 * The function to use, once `trial` shows that it repeats itself and agrees with the user's own. They
 * differ if it keeps state, draws from Math.random, or reads an outside value that `uses` does not give.
 */
export function verified<F extends AnyFunction>(plugin: Plugin, trial: (call: F) => unknown): F {
  const { record, call, original } = plugin;
  if (!original) return call as F;
  const [first, second, own] = [call, call, original].map((each) => toJson(trial(each as F)));
  if (first === second && first === own) return call as F;
  const fault =
    first === second
      ? "computes something else from its text than as you wrote it. Give uses the current value of each outside variable, and register it again"
      : "gives other results each time. Draw from the random that it is given, and keep no state between calls";
  throw new LabError(`The ${record.kind} ${quote(record.name)} ${fault}.`);
}

/** Turns the ReferenceError of an undeclared outside value into advice. */
export function explained<F extends AnyFunction>(
  { kind, name }: Pick<PluginRecord, "kind" | "name">,
  call: F,
): F {
  return ((...parameters) => {
    try {
      return call(...parameters);
    } catch (error) {
      if (!(error instanceof ReferenceError)) throw error;
      const variable = error.message.split(" ")[0];
      throw new LabError(
        `The ${kind} ${quote(name)} mentions ${variable}, which is defined outside it. Register it with { uses: { ${variable} } }.`,
      );
    }
  }) as F;
}

export function currentPlugins(): Plugins {
  return new Map(plugins);
}

export function registeredPlugin(
  kind: PluginKind,
  name: string,
  pinned?: Plugins,
): Plugin | undefined {
  return pinned?.get(`${kind}/${name}`) ?? plugins.get(`${kind}/${name}`);
}

export function checkPluginName(kind: PluginKind, name: string, setting: string = kind): void {
  const own = [...plugins.values()].filter(({ record }) => record.kind === kind);
  const known = [...BUILT_IN[kind], ...own.map(({ record }) => record.name)];
  if (!known.includes(name)) throw new LabError(unknownChoice(setting, name, known));
}
