/** Where a card's runs stand, and what they would cost. Nothing is trained. */
import type { Row } from "../base/rows";
import { totalSteps } from "../config/stages";
import { device } from "../engine/backend";
import { gibibytes } from "../engine/memory";
import { isAtHand } from "../huggingface/hub";
import { runKey } from "../runs/identity";
import { parametersOf } from "../training/costs";
import type { Job } from "./card";
import { jobBytes, jobFlops, jobSeconds } from "./job-costs";
import type { Finding } from "./lookup";

export function dryRunRows(jobs: Job[], findings: Finding[]): Row[] {
  return jobs.map((job, i) => {
    const { args } = job;
    const row = { ...job.labels, key: runKey(args), status: findings[i].status };
    // A model that is still on the hub has no known size.
    if (!isAtHand(args)) return row;
    const seconds = Math.ceil(jobSeconds(job));
    if (job.kind === "coverage") return { ...row, seconds };
    return {
      ...row,
      parameters: parametersOf(args),
      steps: job.kind === "training" ? totalSteps(args) : 0,
      petaflop: Number((jobFlops(job) / 1e15).toPrecision(3)),
      memory_gib: gibibytes(jobBytes(job, device().type)),
      seconds,
    };
  });
}
