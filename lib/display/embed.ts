/** Outputs that are complete without scripts, and that dist/widgets.js brings to life. */
import { escapeHtml, jsonAttribute } from "./html";

/** Finds widgets.js among JupyterLab's static files, or else beside the exported page. */
const LOADER =
  "<script>if(!window.cotIclAssets){" +
  'const lab=document.getElementById("jupyter-config-data");' +
  'window.cotIclAssets=lab?JSON.parse(lab.textContent).baseUrl+"static/cot-icl/":"assets/";' +
  'document.head.append(Object.assign(document.createElement("script"),{src:cotIclAssets+"widgets.js"}))' +
  "}</script>";

export function embed(tag: string, payload: object, fallback: string): string {
  const attributes = `class="mathjax_ignore tex2jax_ignore" data-payload=${jsonAttribute(payload)}`;
  return `<${tag} ${attributes}>${fallback}</${tag}>${LOADER}`;
}

/** An image, because viewers that strip scripts strip inline SVG too. */
export function svgImage(svg: string, description: string): string {
  const source = `data:image/svg+xml;base64,${Buffer.from(svg).toString("base64")}`;
  return `<img alt="${escapeHtml(description)}" style="max-width:100%" src="${source}">`;
}
