/** Keeps MLflow up to date beside the training, which never waits for it. */
import { setTimeout } from "node:timers/promises";
import { messageOf } from "../../base/errors";
import type { Args } from "../../config/args";
import { retrying } from "../../files/http";
import type { LoopHooks } from "../../training/loop";
import type { Run } from "../run";
import { MlflowCopy, type Status } from "./copy";
import { MlflowServer } from "./server";

const UPDATE_EVERY_MS = 1000;

type Hooks = Omit<LoopHooks, "evaluate">;

/** Why each server last failed, until a run gets through: a sweep's worker warns once, not once a run. */
const troubles = new Map<string, string>();

/** The server that these settings ask for, if any. An environment that names none is refused. */
export function mlflowServerFor(args: Args): MlflowServer | undefined {
  return args.metric_logger === "mlflow" ? new MlflowServer(process.env) : undefined;
}

/** Runs `train`, which does nothing for a finished run. The caller holds the run's lock. */
export async function withMlflow(
  server: MlflowServer | undefined,
  run: Run,
  hooks: Hooks,
  train: (hooks: Hooks) => Promise<void>,
): Promise<void> {
  if (!server) return train(hooks);
  const logger = new Logger(server, run, hooks.signal);
  try {
    await train({
      ...hooks,
      onStep(...progress) {
        // No sooner, since only now has the loop written the run's files.
        logger.start();
        hooks.onStep?.(...progress);
      },
      onMetrics(line) {
        logger.copy.add(line);
        hooks.onMetrics?.(line);
      },
    });
  } catch (error) {
    if (logger.updates) await logger.end(error === hooks.signal?.reason ? "KILLED" : "FAILED");
    throw error;
  }
  await logger.end("FINISHED");
  hooks.signal?.throwIfAborted();
}

class Logger {
  readonly copy: MlflowCopy;
  updates?: Promise<void>;
  private readonly ending = new AbortController();
  private hasWarned = false;
  private isFailing: boolean;

  constructor(
    private readonly server: MlflowServer,
    run: Run,
    private readonly signal?: AbortSignal,
  ) {
    this.copy = new MlflowCopy(server, run);
    this.isFailing = troubles.has(server.address);
  }

  start(): void {
    this.updates ??= this.keepUpdating();
  }

  async end(status: Status): Promise<void> {
    this.ending.abort();
    this.hurryIfNeeded();
    await this.updates;
    // If the server has come back, another fault at the end deserves a warning of its own.
    if (!this.isFailing) this.hasWarned = false;
    this.hurryIfNeeded();
    await this.update(status);
    if (!this.isFailing) troubles.delete(this.server.address);
  }

  private hurryIfNeeded(): void {
    this.server.isHurried = this.isFailing || Boolean(this.signal?.aborted);
  }

  private async keepUpdating(): Promise<void> {
    const { signal } = this.ending;
    while (!signal.aborted) {
      await this.update("RUNNING");
      await setTimeout(UPDATE_EVERY_MS, undefined, { signal }).catch(() => {});
    }
  }

  private async update(status: Status): Promise<void> {
    try {
      await retrying(() => this.copy.update(status, this.signal), {
        retries: this.isFailing ? 0 : 2,
        minTimeout: 100,
      });
      this.isFailing = false;
    } catch (error) {
      this.isFailing = true;
      // A stopped upload is not the server's fault.
      if (!(status === "FINISHED" && this.signal?.aborted)) this.warn(messageOf(error));
    }
  }

  private warn(reason: string): void {
    const { address } = this.server;
    if (!this.hasWarned && troubles.get(address) !== reason)
      console.error(
        `warning: Could not log to MLflow at ${address} (${reason}). The run folder keeps everything. What is missing is sent once the server takes it, or when you train this run again.`,
      );
    this.hasWarned = true;
    troubles.set(address, reason);
  }
}
