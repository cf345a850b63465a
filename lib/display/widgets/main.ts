/** The entry of dist/widgets.js, which a page loads once. */
import { FigureElement } from "./figure-element";
import { STYLES } from "./styles";
import { WidgetElement } from "./widget-element";

function start(): void {
  document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));
  customElements.define("cot-icl-figure", FigureElement);
  customElements.define("cot-icl-widget", WidgetElement);
}

// In a page that is still being parsed, an element's static content has yet to arrive.
if (document.readyState === "loading") addEventListener("DOMContentLoaded", start);
else start();
