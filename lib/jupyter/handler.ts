/** The requests that tslab answers wrongly or not at all. */
import type { Executor } from "tslab/dist/executor";
import { JupyterHandlerImpl } from "tslab/dist/jupyter";
import { toJson } from "../base/stored";
import { settingsSchema, type Settings } from "../config/schema";
import { abbreviated } from "./advice";
import { nodeAt, ts, type CompiledCell } from "./compiler";

type Method<Name extends keyof JupyterHandlerImpl> = JupyterHandlerImpl[Name];

/** What tslab puts before a cell's source. */
const PREFIX_LENGTH = "export {};\n".length;

function settingHelp(name: string): string | undefined {
  if (!Object.hasOwn(settingsSchema.shape, name)) return undefined;
  const field = settingsSchema.shape[name as keyof Settings];
  const usual = field.parse(undefined);
  return `${name}\n\n${field.description}${usual === undefined ? "" : `\nDefault: ${toJson(usual)}`}`;
}

export class Handler extends JupyterHandlerImpl {
  constructor(
    executor: Executor,
    private readonly lastCell: () => CompiledCell,
  ) {
    super(executor, false);
  }

  /** After a failure tslab drops the next cells for a while, which nbconvert takes for their success. */
  override handleExecute: Method<"handleExecute"> = async (request, ...outputs) => {
    const reply = await super.handleExecute(request, ...outputs);
    if (reply.status === "error" && request.stop_on_error === false) this["execQueue"].reset();
    return reply;
  };

  /** Inside a string, tslab would add a whole candidate to what is typed already. */
  override handleComplete: Method<"handleComplete"> = (request) => {
    const reply = super.handleComplete(request);
    const node = nodeAt(this.lastCell().source, PREFIX_LENGTH + request.cursor_pos - 1);
    if (!ts.isStringLiteralLike(node)) return reply;
    const start = node.getStart() + 1 - PREFIX_LENGTH;
    const typed = request.code.slice(start, request.cursor_pos);
    const end = Math.max(request.cursor_pos, start + (node.isUnterminated ? 0 : node.text.length));
    return {
      ...reply,
      cursor_start: start,
      cursor_end: end,
      matches: reply.matches.filter((match) => match.startsWith(typed)),
    };
  };

  /** A setting's meaning on its name or its value, and a call's signature anywhere else between its brackets. */
  override handleInspect: Method<"handleInspect"> = (request) => {
    const found = (text: string): ReturnType<Method<"handleInspect">> => ({
      status: "ok",
      found: true,
      data: { "text/plain": text },
      metadata: {},
    });
    const reply = super.handleInspect(request);
    const { source } = this.lastCell();
    const node = nodeAt(source, PREFIX_LENGTH + Math.max(0, request.cursor_pos - 1));
    const property = ts.findAncestor(
      node,
      (each) =>
        ts.isPropertyAssignment(each) ||
        ts.isShorthandPropertyAssignment(each) ||
        ts.isCallLikeExpression(each),
    );
    const name =
      property && "name" in property ? (property.name as typeof node).getText() : node.getText();
    const help = settingHelp(name);
    if (help) return found(help);
    const call = ts.findAncestor(
      node,
      (each) => ts.isCallExpression(each) || ts.isNewExpression(each),
    ) as { expression: typeof node } | undefined;
    const shown =
      reply.found || !call
        ? reply
        : super.handleInspect({ ...request, cursor_pos: call.expression.end - 1 - PREFIX_LENGTH });
    return shown.found ? found(abbreviated(shown.data["text/plain"])) : shown;
  };
}
