/** Data goes to standard output; progress and errors go to standard error. */
import { once } from "node:events";
import { toJson } from "../base/stored";

/** Waits for a slow reader, so that memory stays flat. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

export async function printLines(values: Iterable<unknown>): Promise<void> {
  for (const value of values) await print(`${toJson(value)}\n`);
}

export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}
