import { coverageRow } from "../analysis/coverage";
import { replyAttentionRows, sparsityRows } from "../analysis/sparsity";
import type { Row } from "../base/rows";
import { device } from "../engine/backend";
import { evaluateRows, evaluationSetOf, type EvaluationHooks } from "../evaluation/evaluate";
import { withLock } from "../files/lock";
import { loadPretrained } from "../huggingface/load-save";
import type { Model } from "../models/model";
import type { Run } from "../runs/run";
import { totalSteps } from "../training/trainer";
import { partKey, readResult, resultPathIn, writeResult, type Measure } from "./results";

const { version: LAB_VERSION } = require("../../package.json") as { version: string };

/** The rows of each measure of a finished run, or of the untuned model. They are kept in the folder, and worked out only once. */
export function measureOnce(
  run: Run,
  measures: Measure[],
  hooks: EvaluationHooks,
  isTrained = true,
): Promise<Row[][]> {
  const { args } = run;
  const path = resultPathIn(run.folder);
  let model: Model | undefined;

  const rowsOf = async (measure: Measure): Promise<Row[]> => {
    if (measure === "coverage") return [coverageRow(args)];
    if (measure === "training") {
      const bounds = await evaluationSetOf(
        { labels: {}, args, dropped: 0, order: "random" },
        run.source(),
      ).bounds(hooks.signal);
      return run.metrics().map((metrics) => ({ ...metrics, ...bounds }));
    }
    model ??= isTrained ? run.model() : await loadPretrained(args, hooks);
    if (measure === "sparsity") return sparsityRows(model);
    if (measure === "attention") return replyAttentionRows(model);
    const rows = await evaluateRows(model, measure, hooks);
    return rows.map((row) => ({ step: isTrained ? totalSteps(args) : 0, ...row }));
  };

  return withLock(run.folder, hooks, async () => {
    const { parts } = readResult(path);
    try {
      for (const measure of measures) {
        if (partKey(measure) in parts) continue;
        parts[partKey(measure)] = { measure, rows: await rowsOf(measure) };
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
