/** `cot-icl lab`: JupyterLab on the first notebook. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { LabError } from "../base/errors";
import {
  copyFigureScripts,
  JUPYTER_HOME,
  jupyterEnvironment,
  notebooksIn,
  PACKAGE_ROOT,
  projectFolder,
  projectNotebooks,
  pythonModule,
  runJupyter,
  SHIPPED_NOTEBOOKS,
} from "./environment";

const STATIC_FILES = join(JUPYTER_HOME, "static");
const FIRST_NOTEBOOK = "notebooks/00-start-here.ipynb";

function writeConfig(name: string, config: object): void {
  const file = join(JUPYTER_HOME, "config", name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify(config, null, 2));
}

/** In files, so that the user's arguments can override any of it. */
function configure(): void {
  writeConfig("jupyter_server_config.json", {
    ServerApp: {
      ip: "127.0.0.1",
      allow_root: true,
      root_dir: projectFolder(),
      extra_static_paths: [STATIC_FILES],
      jpserver_extensions: { jupyter_lsp: false },
    },
    MappingKernelManager: { default_kernel_name: "tslab" },
    // Above these limits the server would drop a burst of output.
    ZMQChannelsWebsocketConnection: { limit_rate: false },
  });
  writeConfig("jupyter_lab_config.json", {
    LabApp: {
      default_url: `/lab/tree/${FIRST_NOTEBOOK}`,
      extension_manager: "readonly",
      news_url: null,
      check_for_updates_class: "jupyterlab.NeverCheckForUpdate",
    },
  });
  writeConfig("labconfig/page_config.json", {
    disabledExtensions: { "@jupyterlab/apputils-extension:announcements": true },
  });
  // JupyterLab drops a completion after a second, which the type checker can need on a busy machine.
  writeConfig("labconfig/default_setting_overrides.json", {
    "@jupyterlab/completer-extension:manager": { providerTimeout: 20_000 },
  });
}

/** The package's own notebooks: in a checkout those that equal the last commit's. */
function notebooksAsShipped(): string[] {
  const all = notebooksIn(SHIPPED_NOTEBOOKS);
  if (!existsSync(join(PACKAGE_ROOT, ".git"))) {
    // Without history, only the first start can tell them from files that were added later.
    return existsSync(join(JUPYTER_HOME, "data", "nbsignatures.db")) ? [] : all;
  }
  const git = (...args: string[]): string[] =>
    execFileSync("git", args, { cwd: SHIPPED_NOTEBOOKS, encoding: "utf8" }).split("\0");
  try {
    const committed = git("ls-tree", "-z", "--name-only", "HEAD");
    const changed = git("diff", "-z", "--name-only", "--relative", "HEAD");
    return all.filter(
      (file) => committed.includes(basename(file)) && !changed.includes(basename(file)),
    );
  } catch {
    return [];
  }
}

/** Jupyter trusts a content, not a path, so an unchanged copy is trusted too and an edited one not. */
async function trustShippedNotebooks(): Promise<void> {
  const files = notebooksAsShipped();
  if (files.length > 0) await runJupyter("nbformat.sign", files);
}

export async function openLab(jupyterArgs: string[]): Promise<void> {
  projectNotebooks();
  configure();
  copyFigureScripts(join(STATIC_FILES, "cot-icl"));
  await trustShippedNotebooks();

  const lab = spawn(...pythonModule("jupyterlab", jupyterArgs), {
    env: jupyterEnvironment(),
    stdio: "inherit",
  });
  // A terminal sends Ctrl-C to Jupyter too, which then asks before it stops.
  const interrupt = (): unknown => process.stdin.isTTY || lab.kill("SIGTERM");
  const terminate = (): unknown => lab.kill("SIGTERM");
  process.on("SIGINT", interrupt).on("SIGTERM", terminate).on("SIGHUP", terminate);
  const [status] = (await once(lab, "exit")) as [number | null];
  process.off("SIGINT", interrupt).off("SIGTERM", terminate).off("SIGHUP", terminate);
  if (status) throw new LabError(`JupyterLab stopped with status ${status}.`);
}
