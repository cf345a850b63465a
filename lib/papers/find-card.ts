/** Finds a card: among the papers' own by name, or in a YAML, JSON or TypeScript file. */
import { existsSync } from "node:fs";
import { basename, extname, resolve } from "node:path";
import { didYouMean, LabError, messageOf, quote } from "../base/errors";
import { readMapping } from "../files/read-mapping";
import type { Card } from "../sweeps/card";
import { CARDS } from "./cards";

/** Runs a user's TypeScript or JavaScript file, for its registrations and its default export. */
export function loadModule(path: string): unknown {
  if (!existsSync(path)) throw new LabError(`${path} does not exist.`);
  const { createJiti } = require("jiti") as typeof import("jiti");
  // The alias gives the file this very copy of the library, wherever the file lies.
  const jiti = createJiti(__filename, {
    alias: { "cot-icl-lab": resolve(__dirname, "..", "index.js") },
    fsCache: false,
  });
  try {
    return jiti(resolve(path)).default;
  } catch (error) {
    throw new LabError(`${path}: ${messageOf(error)}`);
  }
}

export function findCard(source: Card | string): Card {
  if (typeof source !== "string") return source;
  const builtIn = CARDS.find(({ name }) => name === source);
  if (builtIn) return builtIn;
  if (!existsSync(source)) {
    const names = CARDS.map(({ name }) => name);
    throw new LabError(
      `${quote(source)} is neither a file nor one of the cards ${names.join(", ")}.${didYouMean(source, names)}`,
    );
  }
  const card = /\.[cm]?[jt]s$/.test(source) ? loadModule(source) : readMapping(source);
  if (!card) throw new LabError(`${source} must export its card as the default.`);
  return { name: basename(source, extname(source)), ...card };
}
