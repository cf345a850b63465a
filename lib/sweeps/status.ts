/** Where a card's runs stand, and what they would cost. Nothing is trained. */
import * as tf from "@tensorflow/tfjs-core";
import type { Row } from "../base/rows";
import { device } from "../engine/backend";
import { OPERATION_THREADS } from "../engine/environment";
import { gibibytes } from "../engine/memory";
import * as raw from "../engine/raw-ops";
import { isAtHand, shapeOf } from "../huggingface/hub";
import { runKey } from "../runs/identity";
import { Run } from "../runs/run";
import { parametersOf } from "../training/costs";
import { totalSteps } from "../training/trainer";
import type { Job } from "./card";
import { jobBytes, jobFlops } from "./job-costs";
import { jobFolder } from "./results";
import { recordedRows, storedRows } from "./sweep";

/** Fitted to measured steps: a pass costs as much as this many more features would, and each layer a fixed time. */
const OVERHEAD_FEATURES = 32;
const SECONDS_PER_LAYER = 0.001;
/** What the generator's JavaScript reaches, counted as if it scanned every token. */
const GENERATOR_FLOPS = 8e9;

export function statusOf(job: Job, retrain = false): string {
  if (!retrain && recordedRows(job)) return "recorded";
  if (storedRows(job)) return "finished";
  const step = new Run(jobFolder(job), job.args).checkpoints.steps().pop();
  return step === undefined ? "to run" : `at step ${step}`;
}

/** Floating-point operations a second of one worker, on a large matrix product. */
export function matrixRate(): number {
  const isGpu = device().type === "GPU";
  const size = isGpu ? 4096 : 768;
  const seconds = Array.from({ length: 8 }, () =>
    tf.tidy(() => {
      const matrix = tf.fill([size, size], 1);
      const start = performance.now();
      tf.sum(raw.matMul(matrix, matrix)).dataSync();
      return (performance.now() - start) / 1000;
    }),
  );
  const threads = isGpu ? 1 : OPERATION_THREADS;
  return (2 * size ** 3) / Math.min(...seconds) / threads;
}

export function dryRunRows(jobs: Job[], retrain = false): Row[] {
  const rate = matrixRate();
  return jobs.map((job) => {
    const { args } = job;
    const row = { ...job.labels, key: runKey(args), status: statusOf(job, retrain) };
    // A model that is still on the hub has no known size.
    if (!isAtHand(args)) return row;
    const flops = jobFlops(job);
    const shape = shapeOf(args);
    if (job.kind === "coverage") return { ...row, seconds: Math.ceil(flops / GENERATOR_FLOPS) };
    const steps = job.kind === "training" ? totalSteps(args) : 0;
    return {
      ...row,
      parameters: parametersOf(args),
      steps,
      petaflop: Number((flops / 1e15).toPrecision(3)),
      memory_gib: gibibytes(jobBytes(job, device().type)),
      seconds: Math.ceil(
        (flops / rate) * (1 + OVERHEAD_FEATURES / shape.hidden_size) +
          steps * shape.num_hidden_layers * SECONDS_PER_LAYER,
      ),
    };
  });
}
