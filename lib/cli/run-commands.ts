/** `train` and `eval`. */
import { closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { LabError } from "../base/errors";
import { toJson } from "../base/stored";
import {
  STOP_SIGNALS,
  watchEvaluation,
  watchTraining,
  type EvaluationRequest,
} from "../display/watch";
import { device } from "../engine/backend";
import { joinRanks } from "../engine/launch";
import { Run } from "../runs/run";
import { follow, lead } from "../training/data-parallel";
import type { RankGroup } from "../training/loop";
import { readArgs } from "./options";
import { note, printLines } from "./output";

export async function train(config: string, { out }: { out?: string }): Promise<void> {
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
  const target = statSync(path, { throwIfNoEntry: false })?.isFile()
    ? readArgs(path)
    : Run.open(path);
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
