/** The .ipynb format: reading it, saving it without volatile parts, and comparing outputs. */
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { LabError, messageOf } from "../base/errors";

/** A file may hold any text as a list of lines. */
type Text = string | string[];

interface Output {
  output_type: string;
  name?: string;
  text?: Text;
  data?: Record<string, Text>;
}

export interface NotebookCell {
  cell_type: string;
  source: Text;
  metadata: { tags?: string[] };
  outputs?: Output[];
}

export interface Notebook {
  cells: NotebookCell[];
  metadata: { kernelspec?: object; language_info?: object; title?: string };
}

/** The source of a cell that is run after a notebook's last, and is never saved. */
export const END_OF_NOTEBOOK = "// The end of the notebook";

/** Marks a cell whose output varies by machine. */
const LIVE_TAG = "live";

export function joined(text: Text): string {
  return [text].flat().join("");
}

export function readNotebook(file: string): Notebook {
  try {
    const notebook = JSON.parse(readFileSync(file, "utf8")) as Notebook;
    if (!Array.isArray(notebook.cells)) throw new Error("it has no cells");
    return notebook;
  } catch (error) {
    throw new LabError(`${file} cannot be read as a notebook: ${messageOf(error)}`);
  }
}

/** As Jupyter writes it, so that saving from JupyterLab changes nothing. */
export function notebookText(notebook: Notebook): string {
  return `${JSON.stringify(notebook, null, 1)}\n`;
}

/** A finished progress bar leaves an empty output. */
function isEmpty({ data }: Output): boolean {
  return data !== undefined && Object.values(data).every((text) => joined(text) === "");
}

/** The kernel sends each write as an output of its own; JupyterLab saves neighbours as one. */
function mergeStreams(outputs: Output[]): Output[] {
  const merged: Output[] = [];
  for (const output of outputs) {
    const last = merged.at(-1);
    if (output.output_type === "stream" && last?.name === output.name) {
      last!.text = ([] as string[]).concat(last!.text!, output.text!);
    } else {
      merged.push({ ...output });
    }
  }
  return merged;
}

/** Without timings, empty outputs and the state of the editor. */
export function cleaned(notebook: Notebook): Notebook {
  const { kernelspec, language_info } = notebook.metadata;
  let count = 0;
  const cells = notebook.cells.map((cell) => ({
    ...cell,
    // tslab does not tell nbconvert its counts, without which cells look as if they had not run.
    ...(cell.cell_type === "code" && { execution_count: ++count }),
    metadata: cell.metadata.tags?.length ? { tags: cell.metadata.tags } : {},
    outputs: cell.outputs && mergeStreams(cell.outputs.filter((output) => !isEmpty(output))),
  }));
  return { ...notebook, cells, metadata: { kernelspec, language_info } };
}

/** A PNG's bytes may vary by machine; the output after it has the same figure as SVG. */
function contents({ outputs = [] }: NotebookCell): object[] {
  return outputs.map(({ name, text = "", data = {} }) => ({
    name,
    text: joined(text),
    data: Object.fromEntries(
      Object.entries(data).map(([type, value]) => [type, type === "image/png" || joined(value)]),
    ),
  }));
}

/** Counts every cell from 1, as JupyterLab's status bar does. */
export function cellName(notebook: Notebook, index: number): string {
  const [firstLine] = joined(notebook.cells[index].source).trim().split("\n");
  return `cell ${index + 1} (${firstLine.slice(0, 60)})`;
}

/** The indices of the cells whose saved outputs differ from the fresh ones. */
export function staleCells(saved: Notebook, fresh: Notebook): number[] {
  return cleaned(saved).cells.flatMap((cell, index) => {
    const isLive = cell.metadata.tags?.includes(LIVE_TAG);
    return isLive || isDeepStrictEqual(contents(cell), contents(fresh.cells[index])) ? [] : index;
  });
}

/** The first heading. */
export function titleOf(notebook: Notebook): string | undefined {
  const prose = notebook.cells.filter(({ cell_type }) => cell_type === "markdown");
  return /^# +(.+)$/m.exec(prose.map(({ source }) => joined(source)).join("\n"))?.[1];
}
