/** A sweep's worker process: it does the jobs that it is sent, one at a time. */
import "../engine/environment";
import { messageOf } from "../base/errors";
import { completeJob, unpackJob, type PackedJob } from "./job";

export type WorkerMessage = { progress: number } | { done: true; error?: string };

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
    await completeJob(unpackJob(job), { signal: stop.signal, onProgress });
    send({ done: true });
  } catch (error) {
    send({ done: true, error: messageOf(error) });
  }
});
