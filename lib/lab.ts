/** The calls that a notebook or a program makes. They show their progress and return danfo frames. */
import type { DataFrame } from "danfojs-node";
import { toFrame } from "./analysis/frames";
import type { Row } from "./analysis/statistics";
import { Args } from "./config/args";
import type { Settings } from "./config/schema";
import {
  watched,
  watchEvaluation,
  watchSweep,
  watchTraining,
  type EvaluationRequest,
} from "./display/watch";
import { expandCard, type Card, type CardChoice } from "./experiments/card";
import { findCard } from "./experiments/card-source";
import { dryRunRows } from "./experiments/status";
import type { Subject } from "./experiments/subject";
import { modelOfJob, type SweepOptions } from "./experiments/sweep";
import type { TrainOptions } from "./experiments/train";
import type { Model } from "./models/model";
import type { Run } from "./training/run";

export type SweepRequest = CardChoice & Omit<SweepOptions, "onProgress">;

/** Trains a model. A finished run returns at once, and an interrupted one resumes. */
export function train(settings: Args | Settings, options: TrainOptions = {}): Promise<Run> {
  return watchTraining(new Args(settings), options);
}

/** A row of metrics for each condition, with the floor and the ceiling. Settings stand for their untuned `pretrained_model`. */
export async function evaluate(
  subject: Subject,
  request: EvaluationRequest = {},
): Promise<DataFrame> {
  return toFrame(await watchEvaluation(subject, request));
}

/** A row for each prompt and condition: the true chain, the replies, the answer, and whether it is right. */
export async function predictions(
  subject: Subject,
  request: EvaluationRequest = {},
): Promise<DataFrame> {
  const rows: Row[] = [];
  await watchEvaluation(subject, {
    ...request,
    bounds: false,
    onPrediction({ condition, true_chain, replies, ...verdict }) {
      const written = replies.map((reply) => `[${[reply].flat().join(" ")}]`).join(" ");
      rows.push({
        ...condition,
        ...verdict,
        true_chain: `[${true_chain.join(" ")}]`,
        replies: written,
      });
    },
  });
  return toFrame(rows);
}

/** Every run of a card, given as an object, a file or the name of one of the papers', as one tidy frame. */
export async function sweep(
  source: Card | string,
  { retrain, workers, signal, ...choice }: SweepRequest = {},
): Promise<DataFrame> {
  const card = findCard(source);
  const { rows, failures } = await watchSweep(card.name, expandCard(card, choice), {
    retrain,
    workers,
    signal,
  });
  for (const failure of failures)
    console.error(`A run failed and is missing from the results. ${failure}`);
  return toFrame(rows);
}

/** What `sweep` would run: each run's status, parameters, memory and estimated seconds. */
export function dryRun(
  source: Card | string,
  { retrain, ...choice }: CardChoice & { retrain?: boolean } = {},
): DataFrame {
  return toFrame(dryRunRows(expandCard(findCard(source), choice), retrain));
}

/** The final model of the card's first run with these labels, such as `{ num_unique_H: 1 }`. */
export function modelOf(
  source: Card | string,
  labels: Row,
  { retrain, ...choice }: CardChoice & { retrain?: boolean } = {},
): Promise<Model> {
  const jobs = expandCard(findCard(source), choice);
  return watched("Training", undefined, (signal, report) =>
    modelOfJob(jobs, labels, { retrain, signal, onStep: (step, total) => report(step / total) }),
  );
}
