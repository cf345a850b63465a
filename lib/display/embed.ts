/** Outputs that are complete without scripts, and that dist/widgets.js brings to life. */
import { escapeHtml, jsonAttribute } from "./html";

/** Finds widgets.js among JupyterLab's static files, or else beside the exported page. */
const LOADER =
  "<script>if(!window.cotIclAssets){" +
  'const lab=document.getElementById("jupyter-config-data");' +
  'window.cotIclAssets=lab?JSON.parse(lab.textContent).baseUrl+"static/cot-icl/":"assets/";' +
  'document.head.append(Object.assign(document.createElement("script"),{src:cotIclAssets+"widgets.js"}))' +
  "}</script>";

/** The payload is on a plain element: a sanitizer drops its attribute, and would print an unknown tag's. */
export function embed(tag: string, payload: object, fallback: string): string {
  const data = `<span hidden data-payload=${jsonAttribute(payload)}></span>`;
  return `<${tag} class="mathjax_ignore tex2jax_ignore">${data}${fallback}</${tag}>${LOADER}`;
}

export function dataUrl(type: string, text: string): string {
  return `data:${type};base64,${Buffer.from(text).toString("base64")}`;
}

/** An image, because viewers that strip scripts strip inline SVG too. */
export function svgImage(svg: string, description: string): string {
  return `<img alt="${escapeHtml(description)}" style="max-width:100%" src="${dataUrl("image/svg+xml", svg)}">`;
}
