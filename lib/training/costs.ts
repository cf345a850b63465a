/** What a model takes to train, worked out before anything is allocated. */
import { product, sum } from "simple-statistics";
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import { longestPrompt } from "../config/stages";
import { device, type Device } from "../engine/backend";
import { gibibytes, gpuBytes, hostBytes } from "../engine/memory";
import { shapeOf, sourceOf } from "../huggingface/hub";
import { parameterCount, type Parameter } from "../models/architecture";
import { PASS_FACTOR, passTokens } from "../models/batches";
import { architectureOf } from "../models/families";

/** Node and TensorFlow themselves. */
const BASE_BYTES = 3.5e8;
/** A block's share of the compiled graph. */
const LAYER_BYTES = 1.2e7;
/** A pretrained model's tokenizer, and its weights on their way in. */
const PRETRAINED_BYTES = 3e8;
/** TensorFlow's own needs on a GPU, and the gaps between its allocations. */
const USABLE_SHARE_OF_GPU = 0.9;

type Where = Pick<Device, "type" | "lanes">;
export type Use = "training" | "reading";

export function parametersOf(args: Args): number {
  return parameterCount(architectureOf(args, shapeOf(args)));
}

function overhead(args: Args, layers: number): number {
  return (
    BASE_BYTES + layers * LAYER_BYTES + (args.pretrained_model === null ? 0 : PRETRAINED_BYTES)
  );
}

/** An estimate of the peak on the device. docs/scale.md sets it beside measured ones. */
export function trainingBytes(
  args: Args,
  where: Where,
  isRecomputed = recomputes(args, where),
): number {
  const length = longestPrompt(args);
  const source = sourceOf(args);
  const shape = shapeOf(args, source);
  const { hidden_size: hidden, intermediate_size: inner, num_hidden_layers: layers } = shape;
  const parameters = Object.values(architectureOf(args, shape).parameters);
  const sizeOf = (some: Parameter[]): number => sum(some.map(({ shape }) => product(shape)));
  const inBlocks = parameters.filter(({ inBlock }) => inBlock);
  const lanes = Math.min(where.lanes, args.batch_size);

  // The weights, two moments, the gradient's sum and each lane's own gradient.
  const copies = 4 + lanes;
  const isNarrow =
    args.pretrained_weights && (source?.config.dtype ?? source?.config.torch_dtype) === "bfloat16";
  const adapters = (args.lora_rank ?? 0) * sum(inBlocks.map(({ shape }) => sum(shape)));
  const state =
    args.lora_rank === null
      ? copies * sizeOf(parameters)
      : sizeOf(parameters) - (isNarrow ? sizeOf(inBlocks) / 2 : 0) + copies * adapters;

  const pattern = shape.num_attention_heads * length;
  const kept = 9 * hidden + 4 * inner + 0.6 * pattern;
  const working = 2 * (kept + pattern);
  const perToken = layers * (isRecomputed ? hidden : kept) + working + shape.vocab_size;
  const tokens = Math.min(
    args.batch_size * length,
    lanes * Math.max(length, passTokens(args, where)),
  );
  // The largest tensor is on its way in or out once more.
  const largestTensor = Math.max(...parameters.map(({ shape }) => product(shape)));
  return overhead(args, layers) + 4 * (state + largestTensor + tokens * perToken);
}

/** The same for a model that is only read: its weights, the cache, and one layer's work. */
export function readingBytes(args: Args, where: Where): number {
  const length = longestPrompt(args);
  const shape = shapeOf(args);
  const cache = 2 * shape.num_hidden_layers * shape.num_key_value_heads * shape.head_dim;
  const perToken = 3 * cache + 3 * shape.intermediate_size + shape.num_attention_heads * length;
  const tokens = Math.min(
    args.n_eval_tasks * length,
    where.lanes * Math.max(length, PASS_FACTOR * passTokens(args, where)),
  );
  return (
    overhead(args, shape.num_hidden_layers) + 4 * (1.2 * parametersOf(args) + tokens * perToken)
  );
}

export function recomputes(args: Args, where: Where = device()): boolean {
  return (
    args.recompute_activations ??
    (!args.plugin("model_type") && trainingBytes(args, where, false) > roomOn(where))
  );
}

function roomOn({ type }: Where): number {
  return type === "GPU" ? USABLE_SHARE_OF_GPU * gpuBytes() : hostBytes();
}

/** Floating-point operations of a full forward and backward pass over one batch. */
export function stepFlops(args: Args): number {
  const length = longestPrompt(args);
  const { num_hidden_layers: layers, num_attention_heads: heads, head_dim: size } = shapeOf(args);
  // LoRA needs no gradients of the weights themselves.
  const perWeight = args.lora_rank === null ? 6 : 4;
  return (
    args.batch_size *
    length *
    (perWeight * parametersOf(args) + 12 * layers * heads * size * length)
  );
}

export function checkFits(args: Args, use: Use, where: Where = device()): void {
  const needed = (use === "training" ? trainingBytes : readingBytes)(args, where);
  if (needed <= roomOn(where)) return;
  const remedy =
    args.pretrained_model === null
      ? "Lower hidden_size, intermediate_size, num_hidden_layers or n_examples."
      : use === "training"
        ? "Set lora_rank, lower n_examples or take a smaller model."
        : "Take a smaller model, or evaluate it through a server.";
  const holder =
    where.type === "GPU" ? "one GPU, which has to hold it all, offers" : "this machine has";
  throw new LabError(
    `${use === "training" ? "Training" : "Evaluating"} ${parametersOf(args).toLocaleString("en")} parameters on prompts of ${longestPrompt(args)} tokens needs about ${gibibytes(needed)} GiB; ${holder} ${gibibytes(roomOn(where))}. ${remedy}`,
  );
}
