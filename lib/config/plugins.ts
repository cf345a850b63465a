/**
 * The user's own functions. Each is kept as source text plus the values it declares, and is rebuilt
 * from them before use. That text is therefore its whole identity: it can key a run, and travel to
 * a worker process, with no hidden closure to go stale.
 */
import { LabError, quote, unknownChoice } from "../base/errors";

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

const plugins = new Map<string, { record: PluginRecord; call: AnyFunction }>();

function sourceOf(value: unknown): string {
  if (typeof value === "function" || typeof value === "number") return String(value);
  if (Array.isArray(value)) return `[${value.map(sourceOf).join(", ")}]`;
  if (value === null || typeof value !== "object") return String(JSON.stringify(value));
  if (
    Object.prototype.toString.call(value) !== "[object Object]" ||
    value.constructor?.name !== "Object"
  ) {
    throw new LabError(
      `uses holds a ${value.constructor?.name}; it may hold plain data and functions.`,
    );
  }
  const entries = Object.entries(value).map(
    ([key, each]) => `${JSON.stringify(key)}: ${sourceOf(each)}`,
  );
  return `{${entries.join(", ")}}`;
}

/** tslab compiles a cell's variable `x` to `exports.x`. */
function withoutCellScope(source: string): string {
  return source.replace(/\bexports\.(?=[\w$])/g, "");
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
  const declarations = Object.entries(uses).map(
    ([key, value]) => `const ${key} = ${sourceOf(value)};\n`,
  );
  const source = withoutCellScope(`${declarations.join("")}return ${String(definition)};`);
  installPlugin({ kind, name, source, ...traits });
}

export function installPlugin(record: PluginRecord): void {
  const rebuilt = new Function(`"use strict";\n${record.source}`)() as AnyFunction;
  plugins.set(`${record.kind}/${record.name}`, { record, call: explained(record, rebuilt) });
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

export function pluginRecord(kind: PluginKind, name: string): PluginRecord | undefined {
  return plugins.get(`${kind}/${name}`)?.record;
}

export function checkPluginName(kind: PluginKind, name: string, setting: string = kind): void {
  const own = [...plugins.values()].filter(({ record }) => record.kind === kind);
  const known = [...BUILT_IN[kind], ...own.map(({ record }) => record.name)];
  if (!known.includes(name)) throw new LabError(unknownChoice(setting, name, known));
}

export function findPlugin<F extends AnyFunction>(
  kind: PluginKind,
  name: string,
  builtIn: Record<string, F>,
): F {
  checkPluginName(kind, name);
  return (plugins.get(`${kind}/${name}`)?.call as F | undefined) ?? builtIn[name];
}
