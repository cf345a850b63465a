import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Row } from "../../base/rows";
import { toCsv } from "../../tables/frames";
import { embed, svgImage } from "../embed";
import { display, inNotebook, markShown, type Bundle } from "../notebook";
import type { FigurePayload, Spec } from "./spec";
import { staticSvg } from "./static-svg";

function save(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export function figureBundle(payload: FigurePayload, fallback: string): Bundle {
  return {
    "text/html": embed("cot-icl-figure", payload, fallback),
    "text/plain": `Figure: ${payload.title}`,
  };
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

  saveSvg(path: string): void {
    save(path, this.toSvg());
  }

  saveCsv(path: string): void {
    save(path, toCsv(this.rows));
  }
}

/** Shows the figure if there is a notebook to show it in. */
export function present(figure: Figure, output = display): Figure {
  if (!inNotebook()) return figure;
  const { title, spec, rows } = figure;
  output(figureBundle({ title, ...spec, csv: toCsv(rows) }, svgImage(figure.toSvg(), title)));
  return markShown(figure);
}
