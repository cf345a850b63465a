/** The functions that every model compiles: moving weights, the loss, and the passes of generation. */
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import type { Functions } from "../engine/program";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import type { Variables } from "../engine/variables";
import { NO_CACHE, type Architecture, type Hooks, type Tokens } from "./architecture";
import {
  EXTENSION_INPUTS,
  floatInputs,
  LABELLED_INPUTS,
  PADDING_POSITION,
  TOKEN_INPUTS,
} from "./batches";
import { crossEntropy } from "./layers";

export type Shapes = Record<string, { shape: number[] }>;

export function readAll(variables: Variables, shapes: Shapes): Tensors {
  return mapValues(shapes, ({ shape }, name) => variables.shared(name, shape).read());
}

/** The functions `get<suffix>` and `set<suffix>`, which move a group of variables to and from the host. */
export function transferFunctions(suffix: string, shapes: Shapes): Functions {
  return {
    [`get${suffix}`]: { body: (_, variables) => readAll(variables, shapes) },
    [`set${suffix}`]: {
      inputs: floatInputs(shapes),
      keepsInputs: true,
      body(inputs, variables) {
        for (const [name, { shape }] of Object.entries(shapes))
          variables.shared(name, shape).assign(inputs[name]);
      },
    },
  };
}

export function inferenceFunctions(architecture: Architecture): Functions {
  const logits = (inputs: Tensors, variables: Variables, hooks: Hooks): tf.Tensor =>
    architecture.forward(
      readAll(variables, architecture.parameters),
      inputs as unknown as Tokens,
      hooks,
    );

  /** Logits as [batch · queries, vocabulary], with `extend` turning each cached tensor into its new value. */
  const decode = (
    inputs: Tensors,
    variables: Variables,
    extend: (value: tf.Tensor, past: () => tf.Tensor, name: string) => tf.Tensor,
  ): Tensors => {
    const remember = (name: string, value: tf.Tensor): tf.Tensor => {
      const cache = variables.own(`cache/${name}`, [-1, -1, -1, -1]);
      const whole = extend(value, () => cache.read(value.shape), name);
      cache.assign(whole);
      return whole;
    };
    return { logits: tf.transpose(logits(inputs, variables, { remember })) };
  };

  return {
    ...transferFunctions("Weights", architecture.parameters),
    loss: {
      inputs: LABELLED_INPUTS,
      perLane: true,
      body(inputs, variables) {
        const losses = crossEntropy(
          logits(inputs, variables, NO_CACHE),
          tf.reshape(inputs.targets, [-1]),
        );
        return { loss: tf.sum(tf.mul(losses, tf.reshape(inputs.shares, [-1]))) };
      },
    },
    // Reads the prompts and starts the cache.
    prefill: {
      inputs: TOKEN_INPUTS,
      perLane: true,
      keepsInputs: true,
      body: (inputs, variables) => decode(inputs, variables, (value) => value),
    },
    // Row i continues row `parents[i]` of the cache, so replies can branch, merge and end.
    extend: {
      inputs: EXTENSION_INPUTS,
      perLane: true,
      fleetingShapes: true,
      body: (inputs, variables) =>
        decode(inputs, variables, (value, past, name) => {
          const rows = raw.gather(past(), inputs.parents, 1);
          return tf.concat(
            [
              name === architecture.cachedPositions ? paddingFrom(inputs.starts, rows) : rows,
              value,
            ],
            3,
          );
        }),
    },
  };
}

/** Turns the tokens at or after `start` into padding: they were wrong guesses. */
function paddingFrom(start: tf.Tensor, positions: tf.Tensor): tf.Tensor {
  const isLate = tf.minimum(tf.sub(tf.add(positions, 1), start), 1);
  return tf.maximum(positions, tf.mul(isLate, PADDING_POSITION));
}
