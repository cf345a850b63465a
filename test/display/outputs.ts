import { JSDOM } from "jsdom";
import { connectNotebook } from "../../dist/display/notebook.js";

/** The messages that `cell` would send to a notebook. */
export function outputsOf(cell) {
  const messages = [];
  connectNotebook((message, isUpdate) => messages.push({ ...message, isUpdate }));
  try {
    cell();
  } finally {
    connectNotebook(undefined);
  }
  return messages;
}

/** The last output of `cell`, parsed. */
export function htmlOf(cell) {
  return JSDOM.fragment(outputsOf(cell).at(-1).data["text/html"]);
}

export function textsIn(root, selector) {
  return [...root.querySelectorAll(selector)].map((element) => element.textContent);
}

/** Parsed as XML, which throws if it is malformed. */
export function parseSvg(svg) {
  return new JSDOM(svg, { contentType: "image/svg+xml" }).window.document;
}
