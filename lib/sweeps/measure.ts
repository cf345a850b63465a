import { analyse } from "../analysis/catalog";
import { chainTokenCountsPausing, coverageRow } from "../analysis/coverage";
import { replyAttentionRows, sparsityRows } from "../analysis/sparsity";
import type { Row } from "../base/rows";
import { totalSteps } from "../config/stages";
import { device } from "../engine/backend";
import { evaluateRows, type EvaluationHooks } from "../evaluation/evaluate";
import { withLock } from "../files/lock";
import type { Model } from "../models/model";
import { storedProbe, storeProbe, type Run } from "../runs/run";
import { loadPretrained } from "../training/load-pretrained";
import type { Job } from "./card";
import { isPartCurrent } from "./lookup";
import { measureProbe } from "./measure-probe";
import { partKey, readResult, resultPathIn, writeResult, type Measure } from "./results";
import { runProbe } from "./run-probe";
import { curveRows } from "./training-metrics";

const { version: LAB_VERSION } = require("../../package.json") as { version: string };

/** The rows of each measure of a finished run, or of the untuned model. They are kept in the folder, and worked out only once. */
export async function measureOnce(
  run: Run,
  measures: Measure[],
  hooks: EvaluationHooks,
  kind: Job["kind"] = "training",
): Promise<Row[][]> {
  const { args } = run;
  const isTrained = kind === "training";
  const path = resultPathIn(run.folder);
  let model: Model | undefined;

  const rowsOf = async (measure: Measure): Promise<Row[]> => {
    if (measure === "coverage")
      return [coverageRow(args, await chainTokenCountsPausing(args, hooks))];
    if (measure === "training") return curveRows(args, run.metrics(), hooks.signal);
    model ??= isTrained ? run.model() : await loadPretrained(args, hooks);
    if (measure === "sparsity") return sparsityRows(model);
    if (measure === "attention") return replyAttentionRows(model);
    const rows = await ("analysis" in measure
      ? analyse(model, measure, hooks)
      : evaluateRows(model, measure, hooks));
    return rows.map((row) => ({ step: isTrained ? totalSteps(args) : 0, ...row }));
  };

  return withLock(run.folder, hooks, async () => {
    const { parts } = readResult(path);
    if (!isTrained && !storedProbe(run.folder)) storeProbe(run.folder, await runProbe(args, kind));
    try {
      for (const measure of measures) {
        const known = parts[partKey(measure)];
        if (known && (await isPartCurrent(args, known))) continue;
        const rows = await rowsOf(measure);
        parts[partKey(measure)] = { measure, probe: await measureProbe(args, measure), rows };
        const engine = measure !== "coverage" && {
          tensorflow: device().tensorflow,
          device: device().type,
        };
        writeResult(path, args, { provenance: { lab: LAB_VERSION, ...engine }, parts });
      }
    } finally {
      model?.dispose();
    }
    // Read back, so that the first answer is rounded like every later one.
    const stored = readResult(path).parts;
    return measures.map((measure) => stored[partKey(measure)].rows);
  });
}
