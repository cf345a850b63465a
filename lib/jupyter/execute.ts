/** `cot-icl notebooks`: executes notebooks through nbconvert, checks or saves them, and exports them. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import pLimit from "p-limit";
import writeFileAtomic from "write-file-atomic";
import { LabError, messageOf } from "../base/errors";
import { notebooksIn, projectFolder, projectNotebooks, runJupyter } from "./environment";
import {
  cellName,
  cleaned,
  END_OF_NOTEBOOK,
  joined,
  notebookText,
  readNotebook,
  staleCells,
  type Notebook,
} from "./notebook-file";
import { writeSite } from "./site";

export interface NotebookOptions {
  /** Default: all of notebooks/. */
  files?: string[];
  /** Fails if fresh outputs differ from the saved ones, except in cells tagged `live`. */
  check?: boolean;
  /** Saves the fresh outputs into the notebooks. */
  update?: boolean;
  /** Where the pages go. Default: build/notebooks. */
  out?: string;
}

const AT_A_TIME = 2;
const EXECUTE = [
  "--to=notebook",
  "--execute",
  "--stdin",
  "--ExecutePreprocessor.kernel_name=tslab",
  "--ExecutePreprocessor.startup_timeout=300",
  // On a busy machine the default of 4 s would drop the end of a long output without failing.
  "--ExecutePreprocessor.iopub_timeout=120",
  "--ExecutePreprocessor.raise_on_iopub_timeout=True",
];

/** The cell and its error, out of nbconvert's Python traceback. */
function explainFailure(log: string, notebook: Notebook): string {
  const text = stripVTControlCharacters(log);
  const [, source, output] =
    /executing the following cell:\n-{18}\n(.*?)\n-{18}\n(.*)/s.exec(text) ?? [];
  const index = notebook.cells.findIndex((cell) => joined(cell.source) === source);
  if (index < 0 && source !== END_OF_NOTEBOOK) return text.slice(text.lastIndexOf("\n") + 1);
  const errors = output
    .split("----- stderr -----\n")
    .at(-1)!
    .replace(/^-{18}$/m, "");
  return `${index < 0 ? "Work that was not awaited" : cellName(notebook, index)} failed:\n${errors.trim()}`;
}

async function execute(file: string, saved: Notebook): Promise<Notebook> {
  // Over TCP, two kernels that start together can be given the same free port.
  const sockets = mkdtempSync(join(tmpdir(), "cot-icl-kernel-"));
  const transport = [
    "--KernelManager.transport=ipc",
    `--KernelManager.ip=${join(sockets, "socket")}`,
  ];
  try {
    const last = {
      cell_type: "code",
      source: END_OF_NOTEBOOK,
      metadata: {},
      outputs: [],
      execution_count: null,
    };
    // To a file: the kernel would leave a shared pipe non-blocking, and a large output then fails now and again.
    await runJupyter(
      "nbconvert",
      [...EXECUTE, ...transport, `--output-dir=${sockets}`, "--output=fresh"],
      {
        cwd: dirname(file),
        input: notebookText({ ...saved, cells: [...saved.cells, last] }),
        // Colours would make the outputs depend on the terminal.
        env: { FORCE_COLOR: undefined },
      },
    );
    const fresh = readNotebook(join(sockets, "fresh.ipynb"));
    return cleaned({ ...fresh, cells: fresh.cells.slice(0, -1) });
  } catch (error) {
    throw new LabError(explainFailure(messageOf(error), saved));
  } finally {
    rmSync(sockets, { recursive: true, force: true });
  }
}

function chooseFiles(files: string[]): string[] {
  const chosen = files.length > 0 ? files : notebooksIn(projectNotebooks());
  const paths = [...new Set(chosen.map((file) => resolve(file)))];
  if (paths.length === 0) throw new LabError("There are no notebooks to run.");
  const names = paths.map((path) => basename(path));
  const twice = names.find((name, i) => names.indexOf(name) !== i);
  if (twice) throw new LabError(`Two notebooks are named ${twice}; each needs a page of its own.`);
  return paths;
}

/** Runs every notebook even if some fail, and then reports all the failures. */
export async function runNotebooks(options: NotebookOptions = {}): Promise<void> {
  const { files = [], check, update, out = join(projectFolder(), "build", "notebooks") } = options;
  if (check && update) throw new LabError("Choose either --check or --update.");
  const notebooks = chooseFiles(files).map((file) => ({ file, saved: readNotebook(file) }));
  const executed = new Map<string, Notebook>();

  const problems = await pLimit(AT_A_TIME).map(notebooks, async ({ file, saved }) => {
    const name = relative(process.cwd(), file);
    const start = Date.now();
    try {
      const fresh = await execute(file, saved);
      executed.set(file, fresh);
      if (update) await writeFileAtomic(file, notebookText(fresh));
      console.error(`Ran ${name} in ${Math.round((Date.now() - start) / 1000)} s`);
      return (check ? staleCells(saved, fresh) : []).map(
        (index) => `${name}: ${cellName(saved, index)} has a stale output; --update renews it.`,
      );
    } catch (error) {
      return [`${name}: ${messageOf(error)}`];
    }
  });

  if (executed.size > 0) {
    console.error(`Wrote ${relative(process.cwd(), await writeSite(resolve(out), executed))}`);
  }
  if (problems.flat().length > 0) throw new LabError(problems.flat().join("\n"));
}
