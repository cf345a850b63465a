/** The user's hooks: activations by TransformerLens's names, and in its layouts. */
import * as tf from "@tensorflow/tfjs-core";
import { distance } from "fastest-levenshtein";
import { LabError, quote } from "../base/errors";
import type { Hooks, Layout } from "./architecture";

/** Each takes the activation of its name, and returns its replacement, or nothing to leave it. */
export type ActivationHooks = Record<string, (activation: tf.Tensor) => tf.Tensor | void>;

function toUser(x: tf.Tensor, layout: Layout, [B, T]: number[]): tf.Tensor {
  if (layout === "pattern")
    return tf.reshape(tf.transpose(x, [1, 0, 2, 3]), [B, -1, T, x.shape[3]!]);
  return tf.reshape(tf.transpose(x), layout === "columns" ? [B, T, -1] : [B, T, layout.heads, -1]);
}

function fromUser(x: tf.Tensor, layout: Layout, shape: number[]): tf.Tensor {
  if (layout !== "pattern") return tf.transpose(tf.reshape(x, [shape[1], shape[0]]));
  const [H, B, queries, keys] = shape;
  return tf.transpose(tf.reshape(x, [B, H, queries, keys]), [1, 0, 2, 3]);
}

/** The model's own hook that calls these, for a batch of this shape. */
export function calling(hooks: ActivationHooks, batch: number[]): NonNullable<Hooks["activation"]> {
  return (name, value, layout) => {
    if (!Object.hasOwn(hooks, name)) return value;
    const given = toUser(value, layout, batch);
    const returned: unknown = hooks[name](given);
    if (returned === undefined || returned === given) return value;
    if (returned instanceof tf.Tensor && tf.util.arraysEqual(returned.shape, given.shape))
      return fromUser(
        returned.dtype === "float32" ? returned : tf.cast(returned, "float32"),
        layout,
        value.shape,
      );
    const what =
      returned instanceof tf.Tensor
        ? `shape [${returned.shape}]`
        : returned instanceof Promise
          ? "a promise"
          : quote(returned);
    throw new LabError(
      `The hook on ${name} returned ${what}; it must return a tensor of shape [${given.shape}].`,
    );
  };
}

export function checkNames(names: string[], known: string[]): void {
  const wrong = names.find((name) => !known.includes(name));
  if (wrong === undefined) return;
  if (known.length === 0)
    throw new LabError(`This model family offers no activations, so there is no ${quote(wrong)}.`);
  const nearest = known.toSorted((a, b) => distance(wrong, a) - distance(wrong, b)).slice(0, 3);
  throw new LabError(
    `There is no activation ${quote(wrong)}. The nearest are ${nearest.join(", ")}.`,
  );
}

export function checkHooks(hooks: ActivationHooks, known: string[]): void {
  if (Object.prototype.toString.call(hooks) !== "[object Object]")
    throw new LabError(
      'hooks must map names to functions, as in { "blocks.0.hook_mlp_out": (x) => x.mul(0) }.',
    );
  checkNames(Object.keys(hooks), known);
  for (const [name, hook] of Object.entries(hooks))
    if (typeof hook !== "function")
      throw new LabError(`The hook on ${name} is ${quote(hook)}; it must be a function.`);
}
