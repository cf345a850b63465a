/** The probe of one measure: what it makes of a few prompts, and of a stand-in for the model. */
import * as tf from "@tensorflow/tfjs-core";
import { mean, sum } from "simple-statistics";
import { analyse } from "../analysis/catalog";
import { chainTokenCounts, coverageRow } from "../analysis/coverage";
import { replyAttentionRows, sparsityRows } from "../analysis/sparsity";
import { largest, memo } from "../base/collections";
import { sampled, type Probe } from "../base/probe";
import type { Row } from "../base/rows";
import { Args } from "../config/args";
import { SETTING_GROUPS, type Settings } from "../config/schema";
import { device } from "../engine/backend";
import { evaluateRows } from "../evaluation/evaluate";
import type { Inference } from "../evaluation/inference";
import type { EvaluationOptions } from "../evaluation/plan";
import { hashOf } from "../files/hash";
import { STAND_IN } from "../files/shipped";
import { Random } from "../generators/random";
import { shapeOf, sourceOf } from "../huggingface/hub";
import { sampleWeights } from "../models/families";
import { Model } from "../models/model";
import { nextToken, Writer } from "../models/replies";
import { isNamedCondition } from "../tables/conditions";
import { columnsOf } from "../tables/rows";
import type { Measure } from "./results";
import { curveRows } from "./training-metrics";

const PROMPTS = 4;

/** Writes the true reply with seeded slips. No TensorFlow is involved, so it is the same on every machine. */
function scripted(args: Args): Inference {
  const source = sourceOf(args);
  const size = shapeOf(args, source).vocab_size;
  return {
    args,
    source,
    respond: async (asked, stopToken) =>
      asked.map(({ problem: { index, prompt, guesses, watched, maxTokens }, attempts }) =>
        attempts.map(({ opening, sampling }) => {
          const random = new Random("trial", index, ...prompt.ids, maxTokens);
          const truth =
            guesses.find((guess) => opening.ids.every((id, i) => id === guess[i])) ?? guesses[0];
          const branch = {
            forced: opening.ids,
            maxTokens: Math.min(maxTokens, truth.length + 2),
            sampling,
          };
          const writer = new Writer({ prompt: prompt.ids, branches: [branch] }, branch, stopToken);
          const { tokens, losses } = writer.reply;
          while (!writer.isDone) {
            const logits = new Float32Array(size).fill(-9);
            logits[random.below(size)] = random.normal();
            logits[truth[tokens.length] ?? 0] = 1.3;
            writer.write(nextToken(logits, watched));
          }
          return { tokens, losses, length: tokens.length };
        }),
      ),
  };
}

function exactly(name: string, rows: Row[]): Probe {
  const columns = columnsOf(rows)
    .filter((column) => column !== "no_ceiling")
    .sort();
  // Weighted by place, so that a change in any one row shows.
  const sums = columns.map((column) =>
    sum(rows.map((row, i) => (Number(row[column]) || 0) * (1 + (i % 7)))),
  );
  return {
    [name]: hashOf([columns, rows.length]),
    [`${name}'s values`]: sampled(sums.map(Math.asinh)),
  };
}

/** For a measure that ranks or picks among a model's numbers: the mean of each column of fractions. */
function roughly(name: string, rows: Row[]): Probe {
  const columns = columnsOf(rows).sort();
  const meanOf = (column: string): number => mean(rows.map((row) => Number(row[column]) || 0));
  const means = columns
    .filter((column) => !isNamedCondition(column))
    .map((column) => Math.tanh(meanOf(column)));
  return {
    device: device().type,
    [name]: String(columns),
    [`rough ${name}`]: sampled([1, ...means]),
  };
}

async function withSampleModel(
  args: Args,
  rowsOf: (model: Model) => Row[] | Promise<Row[]>,
): Promise<Row[]> {
  const model = new Model(args, { source: sourceOf(args) });
  try {
    tf.tidy(() => void model.setWeights(sampleWeights(model.architecture)));
    return await rowsOf(model);
  } finally {
    model.dispose();
  }
}

const TASK_SETTINGS = [
  ...Object.keys(SETTING_GROUPS.data),
  "prompt_strategy",
  "eval_cot_example_prob",
  "temperature",
  "max_pred_tokens",
  "log_unseen",
];

/** The run's task on a few prompts of one world. Only a pretrained model plays a part, as its stand-in. */
function fewPrompts(args: Args): Args {
  const task = Object.fromEntries(
    Object.entries(args).filter(([name]) => TASK_SETTINGS.includes(name)),
  );
  const small = { seed: 1, world_seed: 1, n_tasks: PROMPTS, n_eval_tasks: PROMPTS };
  const standIn = args.pretrained_model !== null && {
    pretrained_model: STAND_IN,
    token_offset: 100,
    vocab_size: Math.min(args.vocab_size, 64),
    n_inputs: Math.min(largest(args.n_inputs), 4),
    n_parents: 1,
    chain_length: Math.min(largest(args.chain_length), 3),
    n_examples: 3,
    word_length: 1,
  };
  return new Args({ ...task, ...small, ...standIn }, args.pins());
}

/** The options on a few prompts. The stand-in has a short context, so for it they keep only their modes and votes. */
function fewOptions(args: Args, options: EvaluationOptions): EvaluationOptions {
  const { modes, temperature, samples, bounds, dropped = 0 } = options;
  const own =
    args.pretrained_model === null
      ? options
      : { modes, temperature, samples, bounds, dropped: Math.min(largest(dropped), 1) };
  return { ...own, count: PROMPTS };
}

async function probeOf(args: Args, measure: Measure): Promise<Probe> {
  if (measure === "coverage")
    return exactly("coverage", [coverageRow(args, chainTokenCounts(args))]);
  if (measure === "sparsity" || measure === "attention")
    return roughly(
      measure,
      await withSampleModel(args, measure === "sparsity" ? sparsityRows : replyAttentionRows),
    );
  if (measure === "training")
    return exactly("bounds", await curveRows(args, [{ step: 0, accuracy: 0 }]));
  if (!("analysis" in measure))
    return exactly("evaluation", await evaluateRows(scripted(args), fewOptions(args, measure)));
  return roughly(
    "analysis",
    await withSampleModel(args, (model) => analyse(model, { ...measure, count: 24 }, {})),
  );
}

const measureProbes = memo<Promise<Probe>>();

const SMALL_MODEL: Settings = {
  num_hidden_layers: 2,
  hidden_size: 16,
  intermediate_size: 16,
  num_attention_heads: 2,
};

export function measureProbe(args: Args, measure: Measure): Promise<Probe> {
  const small = fewPrompts(args).variant({
    compile: false,
    ...(args.pretrained_model === null && SMALL_MODEL),
  });
  return measureProbes(hashOf([small.inEffect(), small.plugins(), measure]), () =>
    probeOf(small, measure),
  );
}

/** The curves of a run hold evaluations too, so an edit to those makes it another run. */
export function curveProbe(args: Args): Promise<Probe> {
  return measureProbe(args, { bounds: false });
}
