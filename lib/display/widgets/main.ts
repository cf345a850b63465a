/** The entry of dist/widgets.js, which a page loads once. */
import { FigureElement } from "./figure-element";
import { STYLES } from "./styles";

document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));
customElements.define("cot-icl-figure", FigureElement);
