/** `train` and `eval`. */
import { closeSync, openSync, writeFileSync } from "node:fs";
import { toJson } from "../config/stored";
import { watchEvaluation, watchTraining, type EvaluationRequest } from "../display/watch";
import { device } from "../engine/backend";
import { Run } from "../training/run";
import { readArgs } from "./options";
import { note, printLines } from "./output";

export async function train(config: string, { out }: { out?: string }): Promise<void> {
  const args = readArgs(config);
  const run = await watchTraining(args, {
    out,
    onMetrics: (metrics) => console.log(toJson(metrics)),
  });
  note(`The run is finished, in ${run.folder} (${device().type}).`);
}

/** Commander's camelCase names for the options, as the library's snake_case. */
function snakeCased(options: object): EvaluationRequest {
  const entries = Object.entries(options).map(([name, value]) => [
    name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
    value,
  ]);
  return Object.fromEntries(entries);
}

export async function evaluate(
  folder: string,
  { predictions, ...options }: { predictions?: string },
): Promise<void> {
  const run = Run.open(folder);
  const request = snakeCased(options);
  let file: number | undefined;
  if (predictions !== undefined) {
    // Opened late, so that a refused command leaves an earlier file as it was.
    request.onPrediction = ({ condition, ...prediction }) =>
      writeFileSync(
        (file ??= openSync(predictions, "w")),
        `${toJson({ ...condition, ...prediction })}\n`,
      );
  }
  const rows = await watchEvaluation(run, request);
  if (file !== undefined) closeSync(file);
  await printLines(rows);
}
