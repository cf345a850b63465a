/** The calls that a notebook or a program makes. They show their progress and return danfo frames. */
import { attentionRows, precisionRow } from "./analysis/attention";
import { posteriorRows } from "./analysis/bayes";
import {
  analyse,
  type AnalysisName,
  type AnalysisOptions,
  type AnalysisRequest,
} from "./analysis/catalog";
import { chainTokenCounts, coverageRow, frequencyRows } from "./analysis/coverage";
import { similarityRow } from "./analysis/similarity";
import { replyAttentionRows, sparsityRows } from "./analysis/sparsity";
import { checkKeys, forgottenAwait, LabError } from "./base/errors";
import type { EvaluationRow, Row, SweepRow } from "./base/rows";
import { Args } from "./config/args";
import type { Settings } from "./config/schema";
import {
  planTraining,
  watched,
  watchedNow,
  watchEvaluation,
  watchSweep,
  watchTraining,
  type EvaluationRequest,
  type Patience,
} from "./display/watch";
import { boundRows, type Bounds } from "./evaluation/bounds";
import type { EvaluationOptions } from "./evaluation/plan";
import { Model } from "./models/model";
import { withChosenScale } from "./papers/chosen-scale";
import { findCard } from "./papers/find-card";
import type { ChatMessage } from "./prompts/word-dataset";
import { Run } from "./runs/run";
import { expandCard, type Card, type CardChoice } from "./sweeps/card";
import { dryRunRows } from "./sweeps/dry-run";
import type { EvaluationTarget } from "./sweeps/evaluate-target";
import { lookUpNow } from "./sweeps/lookup";
import { modelOfJob } from "./sweeps/recorded";
import { storeRows } from "./sweeps/store";
import type { SweepOptions } from "./sweeps/sweep";
import type { TrainOptions } from "./sweeps/train-run";
import { toFrame, type Frame } from "./tables/frames";

export type SweepRequest = CardChoice &
  Pick<SweepOptions, "retrain" | "workers" | "signal"> &
  Patience;

/** Trains a model. A finished run returns at once, and an interrupted one resumes. */
export function train(
  settings: Args | Settings,
  options: Omit<TrainOptions, "onPlan" | "ranks"> & Patience = {},
): Promise<Run> {
  checkKeys(options, ["out", "allowLong", "signal", "onStep", "onMetrics", "onWait"]);
  return watchTraining(new Args(settings), options);
}

/** A row of metrics for each condition, with the floor and the ceiling. Settings stand for their untuned `pretrained_model`. */
export async function evaluate(
  target: EvaluationTarget,
  request: EvaluationRequest = {},
): Promise<Frame<EvaluationRow>> {
  return toFrame((await watchEvaluation(target, request)) as EvaluationRow[]);
}

/** A row for each prompt and condition: the true chain, the replies, the answer, and whether it is right. */
export async function predictions(
  target: EvaluationTarget,
  request: EvaluationRequest = {},
): Promise<Frame> {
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
  request: SweepRequest = {},
): Promise<Frame<SweepRow>> {
  const card = findCard(source);
  const { retrain, workers, signal, allowLong, ...choice } = withChosenScale(card, request);
  const { rows } = await watchSweep(card.name, expandCard(card, choice), {
    retrain,
    workers,
    signal,
    allowLong,
  });
  return toFrame(rows);
}

/** What `sweep` would run: each run's status, parameters, memory and estimated seconds. */
export function dryRun(
  source: Card | string,
  request: CardChoice & { retrain?: boolean } = {},
): Frame {
  const card = findCard(source);
  const { retrain, ...choice } = withChosenScale(card, request);
  const jobs = expandCard(card, choice);
  return toFrame(dryRunRows(jobs, lookUpNow(jobs, retrain)));
}

/** The final model of the card's first run with these labels, such as `{ num_unique_H: 1 }`. */
export function modelOf(
  source: Card | string,
  labels: Row,
  request: CardChoice & { retrain?: boolean } & Patience = {},
): Promise<Model> {
  const card = findCard(source);
  const { retrain, allowLong, ...choice } = withChosenScale(card, request);
  const jobs = expandCard(card, choice);
  return watched("Training", undefined, (signal, report) =>
    modelOfJob(jobs, labels, {
      retrain,
      signal,
      onPlan: planTraining({ allowLong }),
      onStep: (step, total) => report(step / total),
    }),
  );
}

/** The runs in the store: each one's key, the settings that differ, its latest scores and its size on disk. */
export async function runs(store?: string): Promise<Frame> {
  return toFrame(await watched("Listing", undefined, (signal) => storeRows(store, signal)));
}

/** The floor, the blind ceiling and the ceiling of a task, before any training. It takes `evaluate`'s options. */
export async function bounds(
  settings: Args | Settings,
  options: EvaluationOptions = {},
): Promise<Frame<Row & Bounds>> {
  const rows = await watched("Bounds", undefined, (signal) =>
    boundRows(new Args(settings), options, signal),
  );
  return toFrame(rows as (Row & Bounds)[]);
}

function countChainTokens(args: Args): Float64Array {
  return watchedNow("Counting tokens", (report) => chainTokenCounts(args, report));
}

/** Distinct chain tokens in the `n_tasks` training prompts, over V. */
export function tokenCoverage(settings: Args | Settings): Frame {
  const args = new Args(settings);
  return toFrame([coverageRow(args, countChainTokens(args))]);
}

/** `rank`, `token`, `count` and `frequency` of each id as a chain token. */
export function tokenFrequencies(settings: Args | Settings): Frame {
  return toFrame(frequencyRows(countChainTokens(new Args(settings))));
}

/** The Bayes posterior of each chain token of the evaluation prompt at `index`, given all that comes before it. */
export function posterior(settings: Args | Settings, index = 0, { dropped = 0 } = {}): Frame {
  return toFrame(posteriorRows(settings, index, dropped));
}

/** An analysis as a call that takes a model or a run, shows its progress and returns a frame. */
function analysisOf<Name extends AnalysisName>(
  analysis: Name,
): (target: Model | Run, options?: AnalysisOptions<Name>) => Promise<Frame> {
  return (target, options) =>
    watched("Analysing", undefined, async (signal, onProgress) => {
      const model = target instanceof Run ? target.model() : checkedModel(target);
      try {
        return toFrame(
          await analyse(model, { ...options, analysis } as AnalysisRequest, { signal, onProgress }),
        );
      } finally {
        if (model !== target) model.dispose();
      }
    });
}

function checkedModel(model: Model): Model {
  if (model instanceof Promise) throw forgottenAwait();
  if (!(model instanceof Model))
    throw new LabError("This needs a model, such as run.model() or await modelOf(card, labels).");
  return model;
}

/** The model, if its settings' tasks are those that it was trained on. */
function inItsWorld(model: Model): Model {
  checkedModel(model).checkWorld();
  return model;
}

/** By layer and chain position: the accuracy and loss if the model stopped after that layer. */
export const logitLens = analysisOf("logit_lens");
/** By layer, head and chain position: what is lost without that head. */
export const headAblation = analysisOf("head_ablation");
/** How much of the clean answer one clean activation `recovered`, on pairs of prompts that differ in one parent. */
export const activationPatching = analysisOf("patching");
/** By layer and chain position: how well a linear probe names the parents. */
export const parentProbes = analysisOf("parent_probes");
/** By method, layer and chain position: the precision with which the method finds the true parents. */
export const dagRecovery = analysisOf("dag_recovery");
/** By edit and thought: whether what follows an edited thought changes as the true rule says, and nothing else does. */
export const faithfulness = analysisOf("faithfulness");
/** By example and chain position: the KL divergence from the Bayes posterior to the model, in nats. */
export const posteriorKl = analysisOf("posterior_kl");

/** How far the model's embeddings span the same subspace as E, and the chance level. */
export function subspaceSimilarity(model: Model): Frame {
  return toFrame([similarityRow(inItsWorld(model))]);
}

/** `layer`, `head`, `query`, `key` and `weight` on the evaluation prompt at `index`. */
export function attentionMaps(model: Model, index = 0): Frame {
  return toFrame(attentionRows(inItsWorld(model), index));
}

/** How often last-layer attention lands on the answer's parents, and the chance level. */
export async function attentionPrecision(model: Model): Promise<Frame> {
  return toFrame([await precisionRow(inItsWorld(model))]);
}

/** By layer, the share of tokens that hold 90% of a language model's attention. By default on a worked sum. */
export function attentionSparsity(model: Model, messages?: ChatMessage[]): Frame {
  return toFrame(sparsityRows(checkedModel(model), messages));
}

/** What a language model attends to as it writes each token of its replies. */
export function replyAttention(model: Model, messages?: ChatMessage[]): Frame {
  return toFrame(replyAttentionRows(checkedModel(model), messages));
}
