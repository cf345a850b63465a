/** What a model takes to train, worked out before anything is allocated. */
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import { longestPrompt } from "../config/resolve";
import type { Device } from "../engine/backend";
import { gibibytes, hostBytes } from "../engine/memory";
import { shapeOf } from "../huggingface/hub";
import { parameterCount } from "../models/architecture";
import { PASS_FACTOR, passTokens } from "../models/batches";
import { architectureOf } from "../models/families";

/** Node and TensorFlow themselves. */
const BASE_BYTES = 4e8;

type Where = Pick<Device, "type" | "lanes">;

export function parametersOf(args: Args): number {
  return parameterCount(architectureOf(args, shapeOf(args)));
}

/** An estimate of the peak. */
export function trainingBytes(args: Args, where: Where): number {
  const length = longestPrompt(args);
  const shape = shapeOf(args);
  // The weights, two moments and the gradient; then the first three again while they are saved.
  // LoRA has only the weights, and their copies on the way in and out.
  const state = parametersOf(args) * (args.lora_rank === null ? 7 : 3);
  const perLayer =
    16 * shape.hidden_size + 6 * shape.intermediate_size + 2 * shape.num_attention_heads * length;
  const tokens = Math.min(
    args.batch_size * length,
    where.lanes * Math.max(length, passTokens(args, where)),
  );
  return (
    BASE_BYTES + 4 * (state + tokens * (shape.num_hidden_layers * perLayer + 4 * shape.vocab_size))
  );
}

/** The same for a model that is only read: its weights as they load, the cache, and one layer's attention. */
export function readingBytes(args: Args, where: Where): number {
  const length = longestPrompt(args);
  const shape = shapeOf(args);
  const cache = 2 * shape.num_hidden_layers * shape.num_key_value_heads * shape.head_dim;
  const perToken = 6 * cache + 2 * shape.num_attention_heads * length;
  const tokens = where.lanes * Math.max(length, PASS_FACTOR * passTokens(args, where));
  return BASE_BYTES + 4 * (3 * parametersOf(args) + tokens * perToken);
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

export function checkFits(args: Args, where: Where): void {
  const parameters = parametersOf(args);
  // A GPU's own memory is unknown here, but a checkpoint passes through the host's.
  const needed = where.type === "GPU" ? 12 * parameters : trainingBytes(args, where);
  if (needed <= hostBytes()) return;
  const remedy =
    args.pretrained_model === null
      ? "Lower hidden_size, intermediate_size, num_hidden_layers or n_examples."
      : "Set lora_rank, lower n_examples or take a smaller model.";
  throw new LabError(
    `Training ${parameters.toLocaleString("en")} parameters on prompts of ${longestPrompt(args)} tokens needs about ${gibibytes(needed)} GiB; this machine has ${gibibytes(hostBytes())}. ${remedy}`,
  );
}
