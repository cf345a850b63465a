/** The notebooks' kernel: tslab's parts, joined so that no output is lost and no failure missed. */
import "../engine/environment";
import { setImmediate as nextTurn } from "node:timers/promises";
import { format } from "node:util";
import { createConverter, type Converter } from "tslab/dist/converter";
import { createExecutor, type Executor } from "tslab/dist/executor";
import * as jupyter from "tslab/dist/jupyter";
import { connectNotebook, wasShown } from "../display/notebook";
import type { Table } from "../tables/frames";

function isFrame(value: unknown): value is Table {
  return Object(value).constructor?.name === "DataFrame";
}

/** Shows a cell's last expression. */
function showResult(value: unknown): void {
  if (isFrame(value)) {
    (require("../display/table") as typeof import("../display/table")).showTable(value);
  } else if (!wasShown(value)) {
    console.log(value);
  }
}

/** The cell's wrapper and the kernel's own calls, which tell a user nothing. */
const KERNEL_FRAME =
  /^ +at .*(evalmachine|node:|tslab\/dist|jupyter\/kernel).*[^{\n]$\n?|^evalmachine.*\n/gm;

function showError(...parts: unknown[]): void {
  console.error(
    format(...parts)
      .replace(KERNEL_FRAME, "")
      .trimEnd(),
  );
}

function createCellExecutor(): Executor {
  const node = createConverter();
  let browser: Converter | undefined;
  const converters = {
    node,
    get browser(): Converter {
      return (browser ??= createConverter({ isBrowser: true }));
    },
    close: () => [node, browser].forEach((converter) => converter?.close()),
  };
  return createExecutor(process.cwd(), converters, { log: showResult, error: showError });
}

/** An error that nothing catches fails the running cell, or else the next one. */
function failingOnStrayErrors(executor: Executor): Executor {
  let strays = 0;
  const report = (error: unknown): void => {
    strays++;
    showError("Unhandled:", error);
  };
  process.on("uncaughtException", report).on("unhandledRejection", report);
  return {
    ...executor,
    async execute(source: string): Promise<boolean> {
      if (strays > 0) console.error("An earlier cell left an unhandled error.");
      const hasSucceeded = strays === 0 && (await executor.execute(source));
      // Node reports a rejection only after the promises that could still handle it have run.
      await nextTurn();
      const isClean = strays === 0;
      strays = 0;
      return hasSucceeded && isClean;
    },
  };
}

/**
 * tslab never awaits a send. By default zeromq defers one send in 512 and refuses the next, and
 * drops what a slow reader has not taken. Without a timeout or a queue limit it does neither.
 */
function bindWithoutLoss(server: jupyter.ZmqServer): void {
  server["bindSocket"] = (
    socket: { bind(address: string): Promise<void> },
    port: number,
  ): Promise<void> => {
    const { transport, ip } = server["connInfo"];
    // tslab's own address is right for TCP only.
    const address = `${transport}://${ip}${transport === "ipc" ? "-" : ":"}${port}`;
    return Object.assign(socket, { sendTimeout: 0, sendHighWaterMark: 0 }).bind(address);
  };
}

// tfjs-node calls util functions that Node warns about; a user can do nothing about that.
process.noDeprecation = true;
connectNotebook((message, isUpdate) => jupyter.lastWriteDisplayData(message, isUpdate));

const executor = failingOnStrayErrors(createCellExecutor());
process.on("SIGINT", () => executor.interrupt());
const server = new jupyter.ZmqServer(
  new jupyter.JupyterHandlerImpl(executor, false),
  process.argv[2],
);
bindWithoutLoss(server);
server.init().catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
