/** The calls that a notebook or a program makes. They show their progress and return danfo frames. */
import type { DataFrame } from "danfojs-node";
import { attentionRows, precisionRow } from "./analysis/attention";
import { coverageRow, frequencyRows } from "./analysis/coverage";
import { similarityRow } from "./analysis/similarity";
import { replyAttentionRows, sparsityRows } from "./analysis/sparsity";
import type { Row } from "./base/rows";
import { Args } from "./config/args";
import type { Settings } from "./config/schema";
import {
  watched,
  watchEvaluation,
  watchSweep,
  watchTraining,
  type EvaluationRequest,
} from "./display/watch";
import type { Model } from "./models/model";
import { findCard } from "./papers/find-card";
import type { ChatMessage } from "./prompts/word-dataset";
import type { Run } from "./runs/run";
import { expandCard, type Card, type CardChoice } from "./sweeps/card";
import type { EvaluationTarget } from "./sweeps/evaluate-target";
import { dryRunRows } from "./sweeps/status";
import { modelOfJob, type SweepOptions } from "./sweeps/sweep";
import type { TrainOptions } from "./sweeps/train-run";
import { toFrame } from "./tables/frames";

export type SweepRequest = CardChoice & Omit<SweepOptions, "onProgress">;

/** Trains a model. A finished run returns at once, and an interrupted one resumes. */
export function train(settings: Args | Settings, options: TrainOptions = {}): Promise<Run> {
  return watchTraining(new Args(settings), options);
}

/** A row of metrics for each condition, with the floor and the ceiling. Settings stand for their untuned `pretrained_model`. */
export async function evaluate(
  target: EvaluationTarget,
  request: EvaluationRequest = {},
): Promise<DataFrame> {
  return toFrame(await watchEvaluation(target, request));
}

/** A row for each prompt and condition: the true chain, the replies, the answer, and whether it is right. */
export async function predictions(
  target: EvaluationTarget,
  request: EvaluationRequest = {},
): Promise<DataFrame> {
  const rows: Row[] = [];
  await watchEvaluation(target, {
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

/** Distinct chain tokens in the `n_tasks` training prompts, over V. */
export function tokenCoverage(settings: Args | Settings): DataFrame {
  return toFrame([coverageRow(settings)]);
}

/** `rank`, `token`, `count` and `frequency` of each id as a chain token. */
export function tokenFrequencies(settings: Args | Settings): DataFrame {
  return toFrame(frequencyRows(settings));
}

/** How far the model's embeddings span the same subspace as E, and the chance level. */
export function subspaceSimilarity(model: Model): DataFrame {
  return toFrame([similarityRow(model)]);
}

/** `layer`, `head`, `query`, `key` and `weight` on the evaluation prompt at `index`. */
export function attentionMaps(model: Model, index = 0): DataFrame {
  return toFrame(attentionRows(model, index));
}

/** How often last-layer attention lands on the answer's parents, and the chance level. */
export async function attentionPrecision(model: Model): Promise<DataFrame> {
  return toFrame([await precisionRow(model)]);
}

/** By layer, the share of tokens that hold 90% of a language model's attention. By default on a worked sum. */
export function attentionSparsity(model: Model, messages?: ChatMessage[]): DataFrame {
  return toFrame(sparsityRows(model, messages));
}

/** What a language model attends to as it writes each token of its replies. */
export function replyAttention(model: Model, messages?: ChatMessage[]): DataFrame {
  return toFrame(replyAttentionRows(model, messages));
}
