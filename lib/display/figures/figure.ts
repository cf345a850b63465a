import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, extname } from "node:path";
import { LabError, quote } from "../../base/errors";
import type { Row } from "../../base/rows";
import { rowsAsCsv } from "../../tables/csv";
import { dataUrl, embed } from "../embed";
import { slug } from "../html";
import { display, inNotebook, markShown, type Bundle } from "../notebook";
import { sizeOf, toPdf, toPng } from "./convert";
import type { FigurePayload, Spec } from "./spec";
import { staticSvg } from "./static-svg";

/** 300 dots an inch. */
const PRINT_ZOOM = 300 / 96;
const SCREEN_ZOOM = 1.5;

function write(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

export class Figure {
  constructor(
    readonly title: string,
    /** The traces and layout, as plotly reads them. */
    readonly spec: Spec,
    /** The numbers that are drawn. */
    readonly rows: Row[],
  ) {}

  toSvg(): string {
    return staticSvg(this.spec);
  }

  /** As SVG, PDF or PNG, or its numbers as CSV, by the file's extension. */
  save(path: string): void {
    const formats: Record<string, () => string | Buffer> = {
      ".svg": () => this.toSvg(),
      ".pdf": () => toPdf(this.toSvg()),
      ".png": () => toPng(this.toSvg(), PRINT_ZOOM),
      ".csv": () => rowsAsCsv(this.rows),
    };
    const content = formats[extname(path).toLowerCase()];
    if (!content)
      throw new LabError(`${quote(path)} must end in one of ${Object.keys(formats).join(", ")}.`);
    write(path, content());
  }

  saveSvg(path: string): void {
    write(path, this.toSvg());
  }

  saveCsv(path: string): void {
    write(path, rowsAsCsv(this.rows));
  }
}

/** What the script draws, over any `links`. */
export function interactive(payload: FigurePayload, links = ""): Bundle {
  return { "text/html": embed("cot-icl-figure", payload, links), "text/plain": "" };
}

function downloadLinks({ title, rows }: Figure, svg: string): string {
  const link = (extension: string, type: string, text: string): string =>
    `<a download="${slug(title)}.${extension}" href="${dataUrl(type, text)}">${extension.toUpperCase()}</a>`;
  return `<small>${link("svg", "image/svg+xml", svg)} · ${link("csv", "text/csv", rowsAsCsv(rows))}</small>`;
}

/**
 * Shows the figure if there is a notebook to show it in: an image, which every viewer keeps, and then
 * the interactive figure, which hides that image wherever its script may run.
 */
export function present(figure: Figure, output = display): Figure {
  if (!inNotebook()) return figure;
  const { title, spec } = figure;
  const svg = figure.toSvg();
  const image = {
    "image/png": toPng(svg, SCREEN_ZOOM).toString("base64"),
    "text/plain": `Figure: ${title}`,
  };
  output(image, { "image/png": { width: sizeOf(svg)[0] } });
  display(interactive({ title, ...spec }, downloadLinks(figure, svg)));
  return markShown(figure);
}
