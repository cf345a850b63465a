/** A sweep's worker process: it does the jobs that it is sent, one at a time. */
import "../engine/environment";
import { messageOf } from "../base/errors";
import { completeJob } from "./job";
import { unpackJob, type PackedJob } from "./packed-job";

export type JobOutcome = { folder: string } | { error: string };
export type WorkerMessage = { progress: number } | JobOutcome;

const REPORT_EVERY_MS = 250;

// A worker that loses its parent saves a checkpoint and ends. The parent decides what an interrupt means.
const stop = new AbortController();
process.on("disconnect", () => stop.abort());
process.on("SIGTERM", () => process.disconnect?.());
process.on("SIGINT", () => {});

function send(message: WorkerMessage): void {
  // The parent may go at any moment, and then nobody is left to tell.
  if (process.connected) process.send!(message, () => {});
}

let reported = 0;
function onProgress(progress: number): void {
  if (Date.now() - reported < REPORT_EVERY_MS) return;
  reported = Date.now();
  send({ progress });
}

process.on("message", async (job: PackedJob) => {
  try {
    send({ folder: await completeJob(unpackJob(job), { signal: stop.signal, onProgress }) });
  } catch (error) {
    send({ error: messageOf(error) });
  }
});
