/** The notebooks' kernel: tslab's parts, joined so that no output is lost and no failure missed. */
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { format } from "node:util";
import type { Executor } from "tslab/dist/executor";
import type { ZmqServer } from "tslab/dist/jupyter";
import { forgottenAwait, INTERRUPTED } from "../base/errors";
import { connectNotebook, wasShown } from "../display/notebook";
import type { Table } from "../tables/frames";
import { advise, declaredIn } from "./advice";
import { createCompiler } from "./compiler";
import { supportModules } from "./modules";
import { END_OF_NOTEBOOK } from "./notebook-file";

/** Cells that fail leave these variables without a value. */
const lost = new Set<string>();
const { converter, lastCell } = createCompiler((complaints, cell) =>
  advise(complaints, cell, lost, (name) => executor.locals[name] !== undefined),
);
// Only now, as they would load the converter before it is set up.
const { createExecutor } = require("tslab/dist/executor") as typeof import("tslab/dist/executor");
const jupyter = require("tslab/dist/jupyter") as typeof import("tslab/dist/jupyter");
const { Handler } = require("./handler") as typeof import("./handler");

function isFrame(value: unknown): value is Table {
  return ["DataFrame", "Series"].includes(Object(value).constructor?.name);
}

/** Shows a cell's last expression. */
function showResult(value: unknown): void {
  if (isFrame(value)) {
    (require("../display/table") as typeof import("../display/table")).showTable(value);
  } else if (value instanceof Promise) {
    console.log(forgottenAwait().message);
  } else if (!wasShown(value)) {
    console.log(value);
  }
}

/** The cell's wrapper and the kernel's own calls, which tell a user nothing. */
const KERNEL_FRAME =
  /^ +at .*(evalmachine|node:|tslab\/dist|jupyter\/kernel).*[^{\n]$\n?|^evalmachine.*\n/gm;

function showError(...parts: unknown[]): void {
  if (
    /^Interrupted asynchronously|^Script execution was interrupted/.test(Object(parts[0]).message)
  )
    return console.error(INTERRUPTED);
  console.error(
    format(...parts)
      .replace(KERNEL_FRAME, "")
      .trimEnd(),
  );
}

function createCellExecutor(): Executor {
  const converters = { node: converter, browser: converter, close: converter.close };
  const plain = createExecutor(process.cwd(), converters, { log: showResult, error: showError });
  const loadModules = supportModules();
  return {
    ...plain,
    async execute(source: string): Promise<boolean> {
      if (source === END_OF_NOTEBOOK) return awaitLeftovers();
      const hasSucceeded = await loadModules(source).then(
        () => plain.execute(source),
        (error) => Boolean(showError(error)),
      );
      for (const name of declaredIn(source)) lost[hasSucceeded ? "delete" : "add"](name);
      return hasSucceeded;
    },
  };
}

const LEFTOVER = /Timeout|Immediate|FSReq|ProcessWrap|ConnectWrap/;
const LONGEST_WAIT_MS = 10_000;

/** Gives work that no cell awaited the time to fail. */
async function awaitLeftovers(): Promise<true> {
  const end = Date.now() + LONGEST_WAIT_MS;
  const isBusy = (): boolean =>
    process.getActiveResourcesInfo().some((kind) => LEFTOVER.test(kind));
  // A timer that is not held does not count itself.
  do await sleep(20, undefined, { ref: false });
  while (isBusy() && Date.now() < end);
  return true;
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
function bindWithoutLoss(server: ZmqServer): void {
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
connectNotebook((message, isUpdate) => jupyter.lastWriteDisplayData(message as never, isUpdate));

const executor: Executor = failingOnStrayErrors(createCellExecutor());
process.on("SIGINT", () => executor.interrupt());
const server = new jupyter.ZmqServer(new Handler(executor, lastCell), process.argv[2]);
bindWithoutLoss(server);
server.init().catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
