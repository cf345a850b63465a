/** The way out to a notebook's cell. The kernel opens it; in a program, displaying does nothing. */
import { randomUUID } from "node:crypto";
import { escapeHtml } from "./html";

/** One output in several MIME types, of which a viewer shows the richest that it can. */
export type Bundle = Record<string, string>;

export interface DisplayMessage {
  data: Bundle;
  metadata: object;
  transient: { display_id?: string };
}

type Send = (message: DisplayMessage, isUpdate: boolean) => void;

let send: Send | undefined;
const shown = new WeakSet<object>();

export function connectNotebook(sender: Send | undefined): void {
  send = sender;
}

export function inNotebook(): boolean {
  return send !== undefined;
}

export function display(data: Bundle, metadata = {}): void {
  send?.({ data, metadata, transient: {} }, false);
}

/** An output that each call of the returned function replaces. */
export function displayInPlace(): typeof display {
  const display_id = randomUUID();
  let isUpdate = false;
  return (data, metadata = {}) => {
    send?.({ data, metadata, transient: { display_id } }, isUpdate);
    isUpdate = true;
  };
}

/** Keeps the kernel from printing `value` when it is a cell's last expression. */
export function markShown<T extends object>(value: T): T {
  shown.add(value);
  return value;
}

export function wasShown(value: unknown): boolean {
  return shown.has(value as object);
}

/** Shows `html` in a notebook, and prints `text` anywhere else. */
export function show(html: string, text: string): void {
  // The classes keep MathJax from reading dollar signs in data as formulas.
  const literal = `<div class="mathjax_ignore tex2jax_ignore">${html}</div>`;
  if (inNotebook()) display({ "text/html": literal, "text/plain": text });
  else console.log(text);
}

/** Prose with computed numbers in it. */
export function say(markdown: string): void {
  if (inNotebook()) display({ "text/markdown": markdown, "text/plain": markdown });
  else console.log(markdown);
}

/** A remark on the work, not a result: small in a notebook, and on standard error anywhere else. */
export function remark(text: string): void {
  if (inNotebook()) show(`<small style="opacity:0.75">${escapeHtml(text)}</small>`, text);
  else console.error(text);
}
