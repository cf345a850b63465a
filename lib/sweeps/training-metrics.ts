/** What each evaluation during training measures. */
import { precisionRow } from "../analysis/attention";
import { similarityRow } from "../analysis/similarity";
import type { Row } from "../base/rows";
import type { Args } from "../config/args";
import { boundsOf } from "../evaluation/bounds";
import { evaluateRows, evaluationLoss } from "../evaluation/evaluate";
import { planEvaluation, type EvaluationOptions } from "../evaluation/plan";
import type { Model } from "../models/model";
import type { Metrics } from "../training/loop";

const CONDITION_COLUMNS = [
  "mode",
  "temperature",
  "samples",
  "dropped",
  "prompts",
  "processors",
  "dags",
];

const unseenPrefix = (part: string): string => `unseen_${part}/`;

export async function trainingMetrics(
  model: Model,
  signal?: AbortSignal,
): Promise<Record<string, number>> {
  const eval_loss = await evaluationLoss(model, signal);
  if (Number.isNaN(eval_loss)) return { eval_loss };
  const scores = async (options: EvaluationOptions, prefix = ""): Promise<object> => {
    const [row] = await evaluateRows(model, { ...options, bounds: false }, { signal });
    const measured = Object.entries(row).filter(([name]) => !CONDITION_COLUMNS.includes(name));
    return Object.fromEntries(measured.map(([name, value]) => [prefix + name, value]));
  };
  const { log_analyses: analyses, log_unseen } = model.args;
  const metrics = { eval_loss, ...(await scores({})) };
  for (const part of log_unseen)
    Object.assign(metrics, await scores({ [part]: "unseen" }, unseenPrefix(part)));
  return {
    ...metrics,
    ...(analyses.includes("subspace_similarity") && similarityRow(model)),
    ...(analyses.includes("attention_precision") && (await precisionRow(model, signal))),
  };
}

/** The lines of metrics.jsonl as rows with their bounds. Each kind of unseen task gets rows of its own. */
export async function curveRows(
  args: Args,
  lines: Metrics[],
  signal?: AbortSignal,
): Promise<Row[]> {
  const seen = Object.fromEntries(args.log_unseen.map((part) => [part, "seen"]));
  const rows: Row[] = [];
  for (const part of [undefined, ...args.log_unseen]) {
    const labels = { ...seen, ...(part && { [part]: "unseen" }) };
    const bounds = await boundsOf(planEvaluation(args, labels).contexts[0], signal);
    const prefix = part ? unseenPrefix(part) : "";
    for (const { step, ...line } of lines) {
      const own = Object.entries(line)
        .filter(([name]) => name.slice(0, name.indexOf("/") + 1) === prefix)
        .map(([name, value]) => [name.slice(prefix.length), value]);
      if (own.length > 0) rows.push({ ...labels, step, ...Object.fromEntries(own), ...bounds });
    }
  }
  return rows;
}
