/** Just enough SVG for the widgets. Text takes the colour of the page. */
import { escapeHtml } from "../html";
import { FONT } from "../palette";

type Attributes = Record<string, string | number>;

export function element(name: string, attributes: Attributes, content = ""): string {
  const pairs = Object.entries(attributes).map(([key, value]) => {
    const text = typeof value === "number" ? String(Number(value.toFixed(2))) : escapeHtml(value);
    return ` ${key}="${text}"`;
  });
  return `<${name}${pairs.join("")}>${content}</${name}>`;
}

export function text(x: number, y: number, words: string, attributes: Attributes = {}): string {
  return element("text", { x, y, ...attributes }, escapeHtml(words));
}

export function picture(
  description: string,
  width: number,
  height: number,
  parts: string[],
): string {
  const attributes = {
    "aria-label": description,
    role: "img",
    xmlns: "http://www.w3.org/2000/svg",
    viewBox: `0 0 ${width} ${height}`,
    width,
    height,
    fill: "currentColor",
    "font-family": FONT,
    "font-size": 13,
    "text-anchor": "middle",
  };
  return `<div>${element("svg", attributes, parts.join(""))}</div>`;
}
