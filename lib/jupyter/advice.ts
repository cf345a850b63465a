/** The compiler's complaints, as answers to the mistakes that they stand for. */
import type * as TypeScript from "typescript";
import { didYouMean, forgottenAwait, quote } from "../base/errors";
import { nodeAt, ts, type CompiledCell } from "./compiler";

const UNKNOWN_NAME = [2304, 2552, 18004];
const TOP_LEVEL_AWAIT = 1308;

/** Types of settings run to thousands of characters. */
export function abbreviated(text: string): string {
  let shorter = text;
  for (let before = ""; before !== shorter;)
    [before, shorter] = [shorter, shorter.replace(/\{[^{}]{70,}\}/g, "…")];
  return shorter;
}

const lostValue = (name: string): string =>
  `${name} has no value: the cell that sets it failed or was interrupted. Run that cell again.`;

function unknownName(name: string, lost: Set<string>, text: string): string {
  if (lost.has(name)) return lostValue(name);
  if (name in require(".."))
    return `${name} is not defined. Add: import { ${name} } from "cot-icl-lab";`;
  const known = { tf: "@tensorflow/tfjs-node-gpu", dfd: "danfojs-node" }[name];
  if (known) return `${name} is not defined. Add: import * as ${name} from "${known}";`;
  return `${name} is not defined. Run the cells above, which may define it.${/ Did you mean.*/.exec(text)?.[0] ?? ""}`;
}

function unknownKey(node: TypeScript.Node, { checker }: CompiledCell): string | undefined {
  const literal = ts.findAncestor(node, ts.isObjectLiteralExpression);
  const type = literal && checker.getContextualType(literal);
  if (!type) return undefined;
  const known = (type.isUnion() ? type.types : [type])
    .flatMap((each) => each.getProperties())
    .map(({ name }) => name);
  const key = node.getText().replace(/["']/g, "");
  return `Unknown ${known.includes("n_tasks") ? "setting" : "option"} ${quote(key)}.${didYouMean(key, known)}`;
}

function adviceFor(
  { code, messageText, file, start }: TypeScript.Diagnostic,
  cell: CompiledCell,
  lost: Set<string>,
): string {
  const text = ts.flattenDiagnosticMessageText(messageText, "\n");
  if (file !== cell.source || code === TOP_LEVEL_AWAIT) return text;
  const node = nodeAt(cell.source, start!);
  if (UNKNOWN_NAME.includes(code)) return unknownName(node.getText(), lost, text);
  if (/[Tt]ype 'Promise</.test(text.split(" is not assignable")[0]))
    return forgottenAwait().message;
  return (
    (text.includes("only specify known properties") && unknownKey(node, cell)) || abbreviated(text)
  );
}

/** `lost` holds the variables whose cell failed. `hasValue` says which of those have a value all the same. */
export function advise(
  complaints: TypeScript.Diagnostic[],
  cell: CompiledCell,
  lost: Set<string>,
  hasValue: (name: string) => boolean,
): TypeScript.Diagnostic[] {
  const advice = complaints.map((each) => ({ ...each, messageText: adviceFor(each, cell, lost) }));
  // Such a variable keeps the type that an earlier run of its cell gave it, so the compiler sees nothing wrong.
  const visit = (node: TypeScript.Node): void => {
    node.forEachChild(visit);
    if (!ts.isIdentifier(node) || !lost.has(node.text) || hasValue(node.text)) return;
    const declaration = cell.checker.getSymbolAtLocation(node)?.declarations?.[0];
    if (
      !declaration?.getSourceFile().fileName.endsWith("__prev__.d.ts") ||
      !ts.isVariableDeclaration(declaration)
    )
      return;
    const place = { file: cell.source, start: node.getStart(), length: node.getWidth() };
    advice.push({
      ...place,
      code: 0,
      category: ts.DiagnosticCategory.Error,
      messageText: lostValue(node.text),
    });
  };
  visit(cell.source);
  return advice;
}

/** The variables that a cell's source declares. */
export function declaredIn(code: string): string[] {
  const namesIn = (name: TypeScript.BindingName): string[] =>
    ts.isIdentifier(name)
      ? [name.text]
      : name.elements.flatMap((each) => (ts.isBindingElement(each) ? namesIn(each.name) : []));
  return ts
    .createSourceFile("cell.ts", code, ts.ScriptTarget.Latest)
    .statements.filter(ts.isVariableStatement)
    .flatMap(({ declarationList }) =>
      declarationList.declarations.flatMap(({ name }) => namesIn(name)),
    );
}
