/** What a job takes of one worker. */
import * as tf from "@tensorflow/tfjs-core";
import { sum } from "simple-statistics";
import { largest } from "../base/collections";
import type { Args } from "../config/args";
import { longestPrompt, totalSteps } from "../config/stages";
import { device, type Device } from "../engine/backend";
import { OPERATION_THREADS } from "../engine/environment";
import * as raw from "../engine/raw-ops";
import { planEvaluation } from "../evaluation/plan";
import { shapeOf } from "../huggingface/hub";
import { parametersOf, readingBytes, stepFlops, trainingBytes } from "../training/costs";
import type { Job } from "./card";

export function jobFlops({ args, kind, evaluations }: Omit<Job, "labels">): number {
  if (kind === "training") return totalSteps(args) * stepFlops(args);
  if (kind === "coverage") {
    const chainTokens = args.n_tasks * largest(args.n_examples) * largest(args.chain_length);
    return 2 * chainTokens * args.vocab_size * args.n_dims;
  }
  const prompts = Object.values(evaluations)
    .flatMap(
      (options) =>
        planEvaluation(args, "analysis" in options ? { count: options.count ?? 200 } : options)
          .contexts,
    )
    .reduce((count, context) => count + context.args.n_eval_tasks, 1);
  return prompts * passFlops(args);
}

/** A forward pass over one prompt. */
function passFlops(args: Args): number {
  return 2 * parametersOf(args) * longestPrompt(args);
}

export function jobBytes({ args, kind }: Job, type: Device["type"]): number {
  if (kind === "coverage") return 0;
  return (kind === "training" ? trainingBytes : readingBytes)(args, { type, lanes: 1 });
}

/** Fitted to measured steps: a pass costs as much as this many more features would, and each layer a fixed time. */
const OVERHEAD_FEATURES = 32;
const SECONDS_PER_LAYER = 0.001;
/** What the generator's JavaScript reaches, counted as if it scanned every token. */
const GENERATOR_FLOPS = 8e9;

let knownRate: number | undefined;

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

/** Measured, in forward passes: reading the attention patterns out costs more than the pass itself. */
const PASSES_FOR_PRECISION = 3;

/** The evaluations during training, each of which takes the loss and scores the replies. */
function curveFlops(args: Args): number {
  const evaluations =
    Math.ceil(totalSteps(args) / args.eval_every_n_steps) + Number(args.eval_on_start);
  const passes =
    2 +
    args.log_unseen.length +
    (args.log_analyses.includes("attention_precision") ? PASSES_FOR_PRECISION : 0);
  return evaluations * passes * args.n_eval_tasks * passFlops(args);
}

/** On one worker. */
export function jobSeconds(job: Omit<Job, "labels">): number {
  const { args, kind } = job;
  if (kind === "coverage") return jobFlops(job) / GENERATOR_FLOPS;
  const shape = shapeOf(args);
  const steps = kind === "training" ? totalSteps(args) : 0;
  const flops = jobFlops(job) + (kind === "training" ? curveFlops(args) : 0);
  return (
    (flops / (knownRate ??= matrixRate())) * (1 + OVERHEAD_FEATURES / shape.hidden_size) +
    steps * shape.num_hidden_layers * SECONDS_PER_LAYER
  );
}

/** The time that these jobs take when `workers` share them. */
export function totalSeconds(seconds: number[], workers: number): number {
  return Math.max(0, ...seconds, sum(seconds) / Math.max(1, workers));
}
