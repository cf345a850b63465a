import { coverageRow } from "../analysis/coverage";
import type { Row } from "../analysis/statistics";
import { device } from "../engine/backend";
import { boundsOf } from "../evaluation/bounds";
import { evaluateRows, type EvaluationHooks } from "../evaluation/evaluate";
import { Questions } from "../evaluation/questions";
import { withLock } from "../files/lock";
import type { Model } from "../models/model";
import type { Run } from "../training/run";
import { totalSteps } from "../training/trainer";
import { partKey, readResult, resultPathIn, writeResult, type Measure } from "./results";

const { version: LAB_VERSION } = require("../../package.json") as { version: string };

/** The rows of each measure of a finished run. They are kept in its folder, and worked out only once. */
export function measureOnce(
  run: Run,
  measures: Measure[],
  hooks: EvaluationHooks,
): Promise<Row[][]> {
  const { args } = run;
  const path = resultPathIn(run.folder);
  let model: Model | undefined;

  const rowsOf = async (measure: Measure): Promise<Row[]> => {
    if (measure === "coverage") return [coverageRow(args)];
    if (measure === "training") {
      const bounds = await boundsOf(
        new Questions({ args, dropped: 0, order: "random" }),
        hooks.signal,
      );
      return run.metrics().map((metrics) => ({ ...metrics, ...bounds }));
    }
    const rows = await evaluateRows((model ??= run.model()), measure, hooks);
    return rows.map((row) => ({ step: totalSteps(args), ...row }));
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
