/** Runs jobs in worker processes, one for each core or GPU. */
import { fork, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { range } from "../base/collections";
import { device } from "../engine/backend";
import { THREADS } from "../engine/environment";
import { offeredGpus } from "../engine/gpus";
import { hostBytes } from "../engine/memory";
import type { Job } from "./card";
import { jobBytes } from "./job-costs";
import { packJob } from "./packed-job";
import type { JobOutcome, WorkerMessage } from "./worker";

/** A run gets one core however many are free, so that its bytes do not depend on what else runs. */
export const WORKER_ENVIRONMENT = { COT_ICL_THREADS: "1" };

export interface PoolOptions {
  /** By default one per core, or per GPU, as far as memory allows. */
  workers?: number;
  signal?: AbortSignal;
  onProgress?(job: Job, fraction: number): void;
  onDone?(job: Job, outcome: JobOutcome): void;
}

/** Even with its work cut short by a kill, a run goes on from its last checkpoint. */
const GRACE_MS = 1500;

/** What to add to each worker's environment. */
export function workerSlots(jobs: Job[], workers?: number): Record<string, string>[] {
  const gpus = device().type === "GPU" ? offeredGpus() : [];
  const largest = Math.max(...jobs.map((job) => (gpus.length > 0 ? 0 : jobBytes(job, "CPU"))));
  const fitting = Math.max(1, Math.floor(hostBytes() / largest));
  const count = Math.min(jobs.length, workers ?? Math.min(gpus.length || THREADS, fitting));
  return range(count).map((i) => ({
    ...WORKER_ENVIRONMENT,
    ...(gpus.length > 0 && { CUDA_VISIBLE_DEVICES: gpus[i % gpus.length] }),
  }));
}

/** Takes the jobs in order. One that fails, or kills its worker, does not stop the rest. */
export async function runJobs(jobs: Job[], options: PoolOptions): Promise<void> {
  const queue = [...jobs];
  const { signal } = options;
  const work = async (slot: Record<string, string>): Promise<void> => {
    let worker: ChildProcess | undefined;
    const release = (): void => void (worker?.connected && worker.disconnect());
    const stop = (): void => {
      release();
      setTimeout(() => worker?.kill("SIGKILL"), GRACE_MS).unref();
    };
    signal?.addEventListener("abort", stop);
    while (queue.length > 0 && !signal?.aborted) {
      const job = queue.shift()!;
      if (!worker?.connected) worker = startWorker(slot);
      const outcome = await assign(worker, job, options);
      if (!signal?.aborted) options.onDone?.(job, outcome);
    }
    signal?.removeEventListener("abort", stop);
    release();
    if (worker && worker.exitCode === null && worker.signalCode === null)
      await once(worker, "exit");
  };
  if (jobs.length > 0) await Promise.all(workerSlots(jobs, options.workers).map(work));
  signal?.throwIfAborted();
}

function startWorker(slot: Record<string, string>): ChildProcess {
  return fork(require.resolve("./worker"), {
    env: { ...process.env, ...slot },
    execArgv: [],
    // Plain JSON would turn an infinite alpha into null.
    serialization: "advanced",
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
}

function assign(worker: ChildProcess, job: Job, { onProgress }: PoolOptions): Promise<JobOutcome> {
  return new Promise((resolve) => {
    const end = (outcome: JobOutcome): void => {
      worker.off("message", onMessage).off("exit", onExit);
      resolve(outcome);
    };
    const onMessage = (message: WorkerMessage): void =>
      "progress" in message ? onProgress?.(job, message.progress) : end(message);
    const onExit = (code: number | null, killer: string | null): void =>
      end({ error: `Its process ended with ${killer ?? `code ${code}`}.` });
    // A failed send means a dead worker, which onExit reports.
    worker
      .on("message", onMessage)
      .on("exit", onExit)
      .send(packJob(job), () => {});
  });
}
