/** A figure as plotly reads it, and the look that all figures share. */
import { FONT } from "../palette";

export interface Spec {
  /** How much larger than its layout the figure is shown. */
  zoom?: number;
  data: object[];
  layout: { width: number; height: number; [name: string]: unknown };
}

/** What the browser gets. */
export interface FigurePayload extends Spec {
  title: string;
  /** A live figure has no image before it. */
  isLive?: boolean;
}

export const FONT_SIZE = 12;

/** Without a browser, plotly would take every tick label to overflow, and hide it. */
export const BARE_AXIS = { zeroline: false, ticklabeloverflow: "allow" };

/** Plotly reads tags and entities in any text, and knows only a few entities. */
export function plain(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A fair guess, for where no browser can measure. */
export function textWidth(text: string, size = FONT_SIZE): number {
  const narrow = text.match(/[ .,:;'()fijlrt]/g)?.length ?? 0;
  return Math.ceil(size * (0.6 * text.length - 0.3 * narrow));
}

function wrap(text: string, width: number, size: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(/\s+/)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && textWidth(longer, size) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

export function label(text: string, placement: object): object {
  return { text: plain(text), showarrow: false, xref: "paper", yref: "paper", ...placement };
}

/** Plotly numbers its axes x, x2, x3, … */
export function axisSuffix(panel: number): string {
  return panel === 0 ? "" : String(panel + 1);
}

/** The span of the `index`th of `count` panels with gaps between them, as fractions of all. */
export function domain(index: number, count: number, size: number, gap: number): number[] {
  const total = count * (size + gap) - gap;
  const start = index * (size + gap);
  return [start, start + size].map((pixels) => Number((pixels / total).toFixed(4)));
}

export interface Margin {
  l: number;
  r: number;
  t: number;
  b: number;
}

/** A titled sheet around a drawing area. Fixed margins make it the same with and without a browser. */
export function sheet(
  title: string,
  width: number,
  height: number,
  margin: Margin,
): Spec["layout"] {
  const [size, lineHeight] = [15, 20];
  const fullWidth = width + margin.l + margin.r;
  const lines = title ? wrap(title, fullWidth - 40, size) : [];
  const top = margin.t + lineHeight * lines.length + 14;
  return {
    width: fullWidth,
    height: height + top + margin.b,
    margin: { ...margin, t: top, autoexpand: false },
    title: {
      text: lines.map(plain).join("<br>"),
      font: { size },
      x: 0.01,
      y: 1,
      yanchor: "top",
      pad: { t: lines.length > 1 ? 22 : 10 },
    },
    font: { family: FONT, size: FONT_SIZE, color: "#333" },
    plot_bgcolor: "rgba(0,0,0,0)",
  };
}
