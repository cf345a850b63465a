import { readFileSync } from "node:fs";
import JSON5 from "json5";
import { parse as parseYaml, parseDocument } from "yaml";
import { checkNesting, LabError, messageOf, quote } from "../base/errors";

/** The mapping in a config or card file: JSON5 if the name ends in .json or .json5, else YAML. */
export function readMapping(path: string): Record<string, unknown> {
  let text = "";
  let parsed: unknown;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
    // Text pasted from a web page comes with no-break spaces, which YAML takes for letters.
    text = text.replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
    parsed = /\.json5?$/i.test(path)
      ? parseJson(text)
      : parseYaml(text, { merge: true, logLevel: "error" });
  } catch (error) {
    const { linePos, lineNumber } = error as { linePos?: { line: number }[]; lineNumber?: number };
    const line = text.split("\n")[(linePos?.[0].line ?? lineNumber ?? 0) - 1];
    const reason = messageOf(error).split("\n")[0].replace(/:$/, "");
    if (reason.includes("call stack")) throw new LabError(`${path} is nested too deeply to read.`);
    throw new LabError(`${path}: ${reason}${line ? `, in ${quote(line)}` : ""}`);
  }
  if (parsed === null || typeof parsed !== "object" || Array.isArray(parsed)) {
    throw new LabError(`${path} must hold a mapping of names to values, such as "vocab_size: 64".`);
  }
  checkNesting(parsed, path);
  return parsed as Record<string, unknown>;
}

function parseJson(text: string): unknown {
  const parsed: unknown = JSON5.parse(text);
  checkNesting(parsed, "It");
  // JSON5 lets the last of two equal keys win silently; the YAML parser notices them.
  const duplicate = parseDocument(text).errors.find((error) => error.code === "DUPLICATE_KEY");
  if (duplicate) throw duplicate;
  return parsed;
}
