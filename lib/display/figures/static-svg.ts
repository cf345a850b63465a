/** Plotly draws the static image too, under jsdom, so that a figure is described only once. */
import { readFileSync } from "node:fs";
import type { DOMWindow } from "jsdom";
import { FONT_SIZE, textWidth, type Spec } from "./spec";

let page: DOMWindow | undefined;

/** jsdom lays nothing out, so plotly gets estimates when it measures text. */
function measure(this: Element): object {
  // Plotly takes the box of an <svg> as the origin for the text inside it.
  const text = this.matches("text") ? this : this.querySelector(":scope:not(svg) text");
  const size = parseFloat((text as SVGElement | null)?.style.fontSize ?? "") || FONT_SIZE;
  const spans = [...(text?.querySelectorAll("tspan.line") ?? [])];
  const lines = spans.length > 0 ? spans : text ? [text] : [];
  const width = Math.max(0, ...lines.map((line) => textWidth(line.textContent, size)));
  const height = 1.2 * size * lines.length;
  const anchor = text?.getAttribute("text-anchor");
  const left = anchor === "middle" ? -width / 2 : anchor === "end" ? -width : 0;
  const top = text ? -0.95 * size : 0;
  return { x: left, y: top, left, top, width, height, right: left + width, bottom: top + height };
}

function openPage(): DOMWindow {
  const { JSDOM } = require("jsdom") as typeof import("jsdom");
  const { window } = new JSDOM("", { runScripts: "outside-only" });
  Object.assign(window.SVGElement.prototype, { getBoundingClientRect: measure, getBBox: measure });
  window.HTMLCanvasElement.prototype.getContext = () => null;
  window.URL.createObjectURL = () => "";
  window.eval(readFileSync(require.resolve("plotly.js-dist"), "utf8"));
  return window;
}

/** Drops what only scripts need, and plotly's random ids, so that equal figures are equal text. */
function tidy(svg: string): string {
  let text = svg
    .replace(/<[^>]+>/g, (tag) =>
      tag
        .replace(/ (class|data-[\w-]+)="[^"]*"/g, "")
        .replace(/(?<=[ ";])(pointer-events: \w+|(stroke-|fill-)?opacity: 1); ?/g, "")
        .replace(/ style=""/, "")
        .replace(/(\.\d\d)\d+/g, "$1"),
    )
    .replace(/ id="(top)?defs-\w+"/g, "");
  const emptyGroup = /<g( [^>]*)?(\/>|><\/g>)/g;
  while (text.search(emptyGroup) >= 0) text = text.replace(emptyGroup, "");

  const ids = [...text.matchAll(/<[^>]* id="([^"]+)"/g)].map(([, id]) => id);
  return text.replace(/(?<=<[^>]*(?: id="|url\([^#)]*#))[\w-]+/g, (id) => `i${ids.indexOf(id)}`);
}

export function staticSvg(spec: Spec): string {
  page ??= openPage();
  const { Plotly, document } = page;
  const holder = document.body.appendChild(document.createElement("div"));
  try {
    // Plotly accepts only objects made by its own window.
    const figure = page.JSON.parse(
      JSON.stringify({ data: spec.data, layout: spec.layout, config: { staticPlot: true } }),
    );
    // With nothing to fetch, the drawing is complete before the promise is returned.
    void Plotly.newPlot(holder, figure);
    const [width, height] = [spec.layout.width, spec.layout.height].map((size) =>
      Math.round(size * (spec.zoom ?? 1)),
    );
    // The view box stays, so the whole drawing is zoomed.
    return tidy(Plotly.Snapshot.toSVG(holder)).replace(
      / width="[\d.]+" height="[\d.]+"/,
      ` width="${width}" height="${height}"`,
    );
  } finally {
    holder.remove();
  }
}
