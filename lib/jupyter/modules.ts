/** Loading for cells what only Node's ES-module loader can load. */
import { existsSync, statSync } from "node:fs";
import { Module, registerHooks } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isLocalTypeScript, ts } from "./compiler";

interface CellScope {
  require(name: string): unknown;
  load(name: string): Promise<object>;
}

const NEEDS_IMPORT = ["ERR_REQUIRE_ASYNC_MODULE", "ERR_PACKAGE_PATH_NOT_EXPORTED"];

/**
 * tslab compiles `import … from` to `require`. The function that this returns loads beforehand what
 * `require` cannot, so that a cell without an await stays one that can be interrupted anywhere.
 */
export function supportModules(): (source: string) => Promise<void> {
  const scope = (globalThis as unknown as { __tslab__: CellScope }).__tslab__;
  const importer = new Module("cell") as Module & { _compile(code: string, file: string): void };
  importer._compile(
    "module.exports = (name, options) => import(name, options)",
    resolve("cell.cjs"),
  );
  // The time in its address makes Node read an edited file anew.
  const load = (name: string, options?: object): Promise<object> =>
    importer.exports(
      isLocalTypeScript(name) ? `${pathToFileURL(name)}?${statSync(name).mtimeMs}` : name,
      options,
    );

  // As a cell's own code is, whatever the nearest package.json says.
  registerHooks({
    resolve(name, context, next) {
      const found = next(name, context);
      return /\.ts(\?|$)/.test(found.url) ? { ...found, format: "module-typescript" } : found;
    },
  });

  const loaded = new Map<string, object>();
  const { require: plain } = scope;
  Object.assign(scope, {
    load,
    require: new Proxy(plain, { apply: (_, __, [name]) => loaded.get(name) ?? plain(name) }),
  });
  const needsImport = (name: string): boolean => {
    try {
      return name.startsWith(".") ? isLocalTypeScript(name) && existsSync(name) : !plain(name);
    } catch (error) {
      return NEEDS_IMPORT.includes(Object(error).code);
    }
  };
  return async (source) => {
    for (const { fileName: name } of ts.preProcessFile(source).importedFiles)
      if (needsImport(name)) loaded.set(name, { __esModule: true, ...(await load(name)) });
  };
}
