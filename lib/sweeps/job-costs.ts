/** What a job takes of one worker. */
import { largest } from "../base/collections";
import { longestPrompt } from "../config/resolve";
import type { Device } from "../engine/backend";
import { planEvaluation } from "../evaluation/plan";
import { parametersOf, readingBytes, stepFlops, trainingBytes } from "../training/costs";
import { totalSteps } from "../training/trainer";
import type { Job } from "./card";

export function jobFlops({ args, kind, evaluations }: Job): number {
  if (kind === "training") return totalSteps(args) * stepFlops(args);
  if (kind === "coverage") {
    const chainTokens = args.n_tasks * largest(args.n_examples) * largest(args.chain_length);
    return 2 * chainTokens * args.vocab_size * args.n_dims;
  }
  const prompts = Object.values(evaluations)
    .flatMap((options) => planEvaluation(args, options).contexts)
    .reduce((count, context) => count + context.args.n_eval_tasks, 1);
  return 2 * parametersOf(args) * longestPrompt(args) * prompts;
}

export function jobBytes({ args, kind }: Job, type: Device["type"]): number {
  if (kind === "coverage") return 0;
  return (kind === "training" ? trainingBytes : readingBytes)(args, { type, lanes: 1 });
}
