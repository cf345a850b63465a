/** Runs the environment's Jupyter, with all of its state inside the package. */
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { LabError } from "../base/errors";

export const PACKAGE_ROOT = resolve(__dirname, "..", "..");
export const JUPYTER_HOME = join(PACKAGE_ROOT, ".cot-icl", "jupyter");
export const SHIPPED_NOTEBOOKS = join(PACKAGE_ROOT, "notebooks");

/** Where notebooks, runs and exports live: the checkout, or the project that installed the package. */
export function projectFolder(): string {
  return basename(dirname(PACKAGE_ROOT)) === "node_modules" ? process.cwd() : PACKAGE_ROOT;
}

export function notebooksIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.filter((name) => name.endsWith(".ipynb")).map((name) => join(folder, name));
}

/** The project's notebooks folder, which an installed package fills without overwriting. */
export function projectNotebooks(): string {
  const folder = join(projectFolder(), "notebooks");
  if (folder !== SHIPPED_NOTEBOOKS) {
    cpSync(SHIPPED_NOTEBOOKS, folder, { recursive: true, force: false });
  }
  return folder;
}

/** The scripts that figures load, once for a page. */
export function copyFigureScripts(folder: string): void {
  mkdirSync(folder, { recursive: true });
  cpSync(require.resolve("plotly.js-dist"), join(folder, "plotly.js"));
  cpSync(join(PACKAGE_ROOT, "dist", "widgets.js"), join(folder, "widgets.js"));
}

function prefix(): string {
  const folder = process.env.COT_ICL_ENV;
  if (folder) return folder;
  throw new LabError('Jupyter is in the lab\'s own environment: start it with "npx cot-icl".');
}

/** Python and its arguments. Jupyter's own scripts break on a path with a space in it. */
export function pythonModule(name: string, args: string[]): [string, string[]] {
  // -I ignores the user's PYTHONPATH and packages.
  return [join(prefix(), "bin", "python"), ["-I", "-X", "utf8", "-m", name, ...args]];
}

export function jupyterEnvironment(): NodeJS.ProcessEnv {
  const config = join(JUPYTER_HOME, "config");
  return {
    ...process.env,
    COT_ICL_STORE: resolve(process.env.COT_ICL_STORE || join(projectFolder(), "runs")),
    JUPYTER_CONFIG_DIR: config,
    JUPYTER_CONFIG_PATH: config,
    JUPYTER_DATA_DIR: join(JUPYTER_HOME, "data"),
    JUPYTER_RUNTIME_DIR: join(JUPYTER_HOME, "runtime"),
    JUPYTER_PATH: join(prefix(), "share", "jupyter"),
    // A kernel spends most of its start compiling TypeScript's compiler, jsdom and danfo.
    NODE_COMPILE_CACHE: join(JUPYTER_HOME, "compile-cache"),
  };
}

/** Runs a Python module to its end. A failure carries its standard error. */
export async function runJupyter(
  name: string,
  args: string[],
  { env, cwd, input }: { env?: object; cwd?: string; input?: string } = {},
): Promise<void> {
  const [program, all] = pythonModule(name, args);
  try {
    const running = promisify(execFile)(program, all, {
      env: { ...jupyterEnvironment(), ...env },
      cwd,
      maxBuffer: Infinity,
    });
    // If Python stops reading, its own failure says why.
    running.child.stdin!.on("error", () => {}).end(input);
    await running;
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw new LabError(stderr?.trim() || message);
  }
}
