/** `train` and `eval`. */
import { closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { LabError } from "../base/errors";
import { toJson } from "../base/stored";
import {
  STOP_SIGNALS,
  watched,
  watchEvaluation,
  watchTraining,
  type EvaluationRequest,
  type Patience,
} from "../display/watch";
import { device } from "../engine/backend";
import { joinRanks } from "../engine/launch";
import { boundRows } from "../evaluation/bounds";
import { isFolder } from "../huggingface/hub";
import { loadModel } from "../huggingface/load-save";
import { Run } from "../runs/run";
import type { EvaluationTarget } from "../sweeps/evaluate-target";
import { follow, lead } from "../training/data-parallel";
import type { RankGroup } from "../training/loop";
import { readArgs } from "./options";
import { note, printLines } from "./output";

export async function train(
  config: string,
  { out, allowLong }: { out?: string } & Patience,
): Promise<void> {
  const args = readArgs(config);
  const ranks = joinRanks();
  if (ranks && ranks.rank > 0) {
    // Rank 0 needs the others alive until it has saved a checkpoint; then it ends the job.
    for (const name of STOP_SIGNALS) process.on(name, () => {});
    return follow(args, ranks);
  }
  const work = (group?: RankGroup): Promise<Run> =>
    watchTraining(args, {
      out,
      allowLong,
      ranks: group,
      onMetrics: (metrics) => console.log(toJson(metrics)),
    });
  const run = await (ranks ? lead(args, ranks, work) : work());
  const where = ranks ? `${device().type}, ${ranks.size} ranks` : device().type;
  note(`The run is finished, in ${run.folder} (${where}).`);
}

/** Commander's camelCase names for the options, as the library's snake_case. */
function snakeCased(options: object): EvaluationRequest {
  const entries = Object.entries(options).map(([name, value]) => [
    name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
    value,
  ]);
  return Object.fromEntries(entries);
}

/** A config file, a model folder such as a checkpoint, or a run folder. */
function targetAt(path: string): EvaluationTarget {
  if (statSync(path, { throwIfNoEntry: false })?.isFile()) return readArgs(path);
  return isFolder(path) ? loadModel(path) : Run.open(path);
}

interface EvalOptions {
  predictions?: string;
  server?: string;
  serverModel?: string;
  concurrency?: number;
  timeoutSeconds?: number;
  retries?: number;
}

export async function evaluate(
  path: string,
  {
    predictions,
    server: url,
    serverModel: model,
    concurrency,
    timeoutSeconds,
    retries,
    ...options
  }: EvalOptions,
): Promise<void> {
  const target = targetAt(path);
  const request = snakeCased(options);
  const client = { model, concurrency, timeout_seconds: timeoutSeconds, retries };
  if (url !== undefined) request.server = { url, ...client };
  else if (Object.values(client).some((value) => value !== undefined))
    throw new LabError(
      "--server-model, --concurrency, --timeout-seconds and --retries need --server.",
    );
  let file: number | undefined;
  if (predictions !== undefined) {
    // Opened late, so that a refused command leaves an earlier file as it was.
    request.onPrediction = ({ condition, ...prediction }) =>
      writeFileSync(
        (file ??= openSync(predictions, "w")),
        `${toJson({ ...condition, ...prediction })}\n`,
      );
  }
  const rows = await watchEvaluation(target, request);
  if (file !== undefined) closeSync(file);
  await printLines(rows);
}

export async function bounds(config: string, options: object): Promise<void> {
  await printLines(
    await watched("Bounds", undefined, (signal) =>
      boundRows(readArgs(config), snakeCased(options), signal),
    ),
  );
}
