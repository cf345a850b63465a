/** The probe of a whole run: its prompts, its forward pass, its schedule, and a few tiny steps of the real loop. */
import { memo, spread } from "../base/collections";
import { sampled, type Probe } from "../base/probe";
import { Args } from "../config/args";
import { shapeIn } from "../config/model-shape";
import type { Settings } from "../config/schema";
import { totalSteps } from "../config/stages";
import { device } from "../engine/backend";
import { contentHash, hashOf } from "../files/hash";
import { modelFolderIn } from "../files/origin";
import { STAND_IN } from "../files/shipped";
import { isAtHand, localFolder, shapeOf } from "../huggingface/hub";
import { ModelFolder } from "../huggingface/model-folder";
import { forwardProbe, narrowed, promptProbe } from "../huggingface/weights-probe";
import { batchAt, trainToEnd, type Metrics } from "../training/loop";
import { learningRate } from "../training/optimizers";
import type { Job } from "./card";
import { curveProbe } from "./measure-probe";
import { trainingMetrics } from "./training-metrics";

const STEPS = 3;
const SMALL_TASK: Settings = {
  seed: 1,
  n_inputs: 2,
  n_parents: 1,
  chain_length: 2,
  n_examples: 3,
  word_length: 1,
  n_dims: 3,
  prompt_strategy: "cot",
};
const BRIEFLY: Settings = {
  batch_size: 2,
  n_tasks: 2 * STEPS,
  n_eval_tasks: 2,
  max_pred_tokens: 1,
  log_every_n_steps: 1,
  compile: false,
};

/** The run's model and optimizer on a small task. The rates are large, so that every term of the update shows. */
export function miniature(args: Args): Args {
  const {
    optimizer,
    adam_beta1,
    adam_beta2,
    adam_epsilon,
    muon_momentum,
    lora_rank,
    lora_alpha,
    pretrained_weights,
    task,
  } = args;
  const model =
    args.pretrained_model === null
      ? {
          ...narrowed(args, shapeIn(args)),
          ...(args.plugin("model_type") && { plugin_settings: args.plugin_settings }),
        }
      : {
          pretrained_model: STAND_IN,
          task,
          vocab_size: 16,
          token_offset: 100,
          lora_rank: lora_rank && 2,
          lora_alpha,
          pretrained_weights,
        };
  const settings: Settings = {
    ...SMALL_TASK,
    ...BRIEFLY,
    ...model,
    ...{ optimizer, adam_beta1, adam_beta2, adam_epsilon, muon_momentum },
    lr: 0.01,
    weight_decay: args.weight_decay && 2,
    max_grad_norm: args.max_grad_norm && 1e-5,
    recompute_activations: false,
    log_analyses: args.log_analyses,
    ...(args.pretrained_model === null && { max_position_embeddings: 64 }),
  };
  return new Args(settings, args.pins());
}

const stepProbes = memo<Promise<Probe>>();

function stepsProbe(args: Args): Promise<Probe> {
  return stepProbes(hashOf([args.inEffect(), args.plugins()]), async () => {
    const lines: Metrics[] = [];
    const nothing = (): undefined => undefined;
    await trainToEnd(
      {
        args,
        checkpoints: { steps: () => [], save: nothing, restore: nothing },
        begin: nothing,
        finish: nothing,
        log: (line) => lines.push(line),
      },
      { evaluate: (model) => trainingMetrics(model) },
    );
    const last = lines[lines.length - 1];
    const { eval_loss, loss_at_1, subspace_similarity, attention_precision } = last;
    return {
      training: sampled(
        [...lines.map((line) => line.train_loss), eval_loss, loss_at_1, subspace_similarity].map(
          Number,
        ),
      ),
      metrics: String(Object.keys(last).sort()),
      "rough attention": sampled([Number(attention_precision)]),
    };
  });
}

function scheduleProbe(args: Args): Probe {
  const total = totalSteps(args);
  const steps = [...spread(Math.min(total, args.warmup_steps + 1), 3), ...spread(total, 12)].map(
    (step) => step + 1,
  );
  const indices = {
    args,
    length: args.n_tasks,
    get: (index: number) => ({ input_ids: [index], labels: [] }),
  };
  return {
    schedule: sampled(steps.map((step) => learningRate(args, step, total))),
    batches: hashOf([total, steps.map((step) => batchAt(indices, step))]),
  };
}

/** The files that a run starts from, if they are all on this machine. */
export function startingFiles({ pretrained_model: base, init_from: start }: Args): string[] {
  const folder =
    base !== null ? localFolder(base) : start !== null ? modelFolderIn(start) : undefined;
  return folder ? new ModelFolder(folder).files() : [];
}

export async function runProbe(args: Args, kind: Job["kind"] = "training"): Promise<Probe> {
  if (kind === "coverage") return promptProbe(args);
  const files = startingFiles(args);
  return {
    ...promptProbe(args),
    device: device().type,
    ...(isAtHand(args) && forwardProbe(args, shapeOf(args))),
    ...(files.length > 0 && { files: contentHash(files) }),
    ...(kind === "training" && { ...scheduleProbe(args), ...(await curveProbe(args)) }),
    // An untuned model takes no steps, but they show how its prompts are encoded and its weights read.
    ...(await stepsProbe(miniature(args))),
  };
}
