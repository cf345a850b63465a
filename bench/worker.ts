/** Our side of a job: reads it from the first line of input, then times it once for each further line. */
import { createInterface } from "node:readline";
import * as tf from "@tensorflow/tfjs-core";
import {
  Args,
  loadModel,
  loadPretrained,
  TokenizedDataset,
  Trainer,
  type Settings,
} from "cot-icl-lab";
import { sum } from "simple-statistics";
import { patchingRows, type PatchingOptions } from "../dist/analysis/patching.js";
import { evaluateRows } from "../dist/evaluation/evaluate.js";
import { MODES } from "../dist/evaluation/plan.js";
import type { Labelled } from "../dist/models/batches.js";

export type Job =
  | { kind: "train"; settings: Settings; batches: Labelled[][] }
  | { kind: "generate"; settings: Settings; count: number }
  | { kind: "evaluate"; folder: string; changes: Settings; dropped: number[]; count: number }
  | { kind: "cache"; folder: string; repeats: number; pairs: { ids: number[] }[] }
  | { kind: "patch"; folder: string; options: PatchingOptions; pairs: { parent: string }[] }
  | { kind: "evaluate_words"; settings: Settings; dropped: number[]; count: number };

export interface Timing {
  seconds: number;
  peak_bytes: number;
  /** A result that both sides must agree on. */
  check?: number | null;
}

type Work = () => Promise<number | void>;

async function prepare(job: Job): Promise<Work> {
  if (job.kind === "train") {
    const trainer = new Trainer(new Args(job.settings));
    trainer.model.initialize();
    let step = 0;
    return async () => {
      for (const batch of job.batches) await trainer.step(batch, ++step);
    };
  }
  if (job.kind === "generate") {
    const dataset = new TokenizedDataset(job.settings);
    let index = 0;
    return async () => {
      for (let i = 0; i < job.count; i++) dataset.get(index++);
    };
  }
  if (job.kind === "cache") {
    const [model, ids] = [loadModel(job.folder), job.pairs.map(({ ids }) => ids)];
    return async () => {
      let first = NaN;
      for (let i = 0; i < job.repeats; i++) {
        const result = await model.runWithCache(ids);
        [first] = result.logits.dataSync();
        tf.dispose(result);
      }
      return first;
    };
  }
  if (job.kind === "patch") {
    const model = loadModel(job.folder);
    const shareOf = (name: string): number =>
      job.pairs.filter(({ parent }) => parent === name).length / job.pairs.length;
    return async () => {
      const rows = await patchingRows(model, job.options);
      return sum(rows.map((row) => Number(row.logit_difference) * shareOf(String(row.parent))));
    };
  }
  const { dropped, count } = job;
  const options = { modes: [...MODES], dropped, count, bounds: false };
  if (job.kind === "evaluate_words") {
    const model = await loadPretrained(job.settings);
    return async () => {
      let characters = 0;
      await evaluateRows(model, options, {
        onPrediction: ({ replies }) => (characters += replies[0].length),
      });
      return characters;
    };
  }
  const model = loadModel(job.folder, job.changes);
  return async () => {
    const rows = await evaluateRows(model, options);
    return rows.reduce((right, row) => right + Math.round(Number(row.accuracy) * count), 0);
  };
}

let work: Work | undefined;
for await (const line of createInterface({ input: process.stdin })) {
  if (!work) {
    work = await prepare(JSON.parse(line));
    continue;
  }
  const start = performance.now();
  const check = await work();
  const seconds = (performance.now() - start) / 1000;
  console.log(
    JSON.stringify({ seconds, peak_bytes: process.resourceUsage().maxRSS * 1024, check }),
  );
}
