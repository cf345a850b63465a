import { readFileSync } from "node:fs";
import JSON5 from "json5";
import { parse as parseYaml, parseDocument } from "yaml";
import { LabError, messageOf } from "../config/errors";

/** The mapping in a config or card file: JSON5 if the name ends in .json or .json5, else YAML. */
export function readMapping(path: string): Record<string, unknown> {
  let parsed: unknown;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
    parsed = /\.json5?$/i.test(path)
      ? parseJson(text)
      : parseYaml(text.replace(/\r\n?/g, "\n"), { merge: true, logLevel: "error" });
  } catch (error) {
    throw new LabError(`${path}: ${messageOf(error).split("\n")[0].replace(/:$/, "")}`);
  }
  if (parsed === null || typeof parsed !== "object" || Array.isArray(parsed)) {
    throw new LabError(`${path} must hold a mapping of names to values, such as "vocab_size: 64".`);
  }
  return parsed as Record<string, unknown>;
}

function parseJson(text: string): unknown {
  const parsed: unknown = JSON5.parse(text);
  // JSON5 lets the last of two equal keys win silently; the YAML parser notices them.
  const duplicate = parseDocument(text).errors.find((error) => error.code === "DUPLICATE_KEY");
  if (duplicate) throw duplicate;
  return parsed;
}
