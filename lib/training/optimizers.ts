/** Update rules, written once as tfjs operations on variables and compiled into the step. */
import * as tf from "@tensorflow/tfjs-core";
import { LabError, quote } from "../base/errors";
import type { Args } from "../config/args";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import type { Variable, Variables } from "../engine/variables";
import type { Parameter } from "../models/architecture";
import type { Shapes } from "../models/functions";

/** The quintic of Jordan et al.'s Muon, which drives singular values towards 1. */
const NEWTON_SCHULZ = { steps: 5, a: 3.4445, b: -4.775, c: 2.0315 };

/** The numbers that change from step to step. */
export const STEP_SCALARS = ["rate", "adamRate", "adamEpsilon"] as const;

/** The learning rate of step `step`, counted from 1, of `total`. */
export function learningRate(args: Args, step: number, total: number): number {
  if (!(Number.isInteger(step) && step >= 1 && step <= total))
    throw new LabError(
      `step is ${quote(step)}; n_tasks, batch_size and num_epochs plan steps 1 to ${total}.`,
    );
  const warmUp = step / Math.max(1, args.warmup_steps);
  const decay = (total - step + 1) / Math.max(1, args.decay_fraction * total);
  return args.lr * Math.min(1, warmUp, decay);
}

/** Adam's bias corrections are folded into its rate and epsilon, which equals PyTorch's formula. */
export function stepScalars(
  args: Args,
  step: number,
  total: number,
): Record<(typeof STEP_SCALARS)[number], number> {
  const rate = learningRate(args, step, total);
  const second = Math.sqrt(1 - args.adam_beta2 ** step);
  return {
    rate,
    adamRate: (rate * second) / (1 - args.adam_beta1 ** step),
    adamEpsilon: args.adam_epsilon * second,
  };
}

export class Optimizer {
  /** The variables that a checkpoint has to hold. */
  readonly state: Shapes = {};

  constructor(
    private readonly args: Args,
    readonly parameters: Record<string, Parameter>,
  ) {
    for (const [name, { shape }] of Object.entries(parameters)) {
      const slots = this.usesMuon(name) ? ["momentum"] : ["exp_avg", "exp_avg_sq"];
      for (const slot of slots) this.state[`${slot}/${name}`] = { shape };
    }
  }

  update(variables: Variables, gradients: Tensors, scalars: Tensors): void {
    const { args } = this;
    const variable = (name: string, slot?: string): Variable =>
      variables.shared(slot ? `${slot}/${name}` : name, this.parameters[name].shape);
    const shrink = tf.sub(1, tf.mul(scalars.rate, args.weight_decay));
    const adam = {
      rate: scalars.adamRate,
      epsilon: scalars.adamEpsilon,
      beta1: tf.scalar(args.adam_beta1),
      beta2: tf.scalar(args.adam_beta2),
    };

    const sameShape = new Map<string, string[]>();
    for (const [name, { shape }] of Object.entries(this.parameters)) {
      if (this.usesMuon(name)) {
        sameShape.set(String(shape), [...(sameShape.get(String(shape)) ?? []), name]);
        continue;
      }
      tf.tidy(() => {
        if (args.optimizer === "adamw")
          variable(name).assign(tf.mul(variable(name).read(), shrink));
        variable(name).applyAdam(
          variable(name, "exp_avg"),
          variable(name, "exp_avg_sq"),
          gradients[name],
          adam,
        );
      });
    }

    // Matrices of one shape are orthogonalized as one stack, in a few large operations.
    for (const names of sameShape.values()) {
      const directions = names.map((name) => {
        const momentum = tf.add(
          tf.mul(variable(name, "momentum").read(), args.muon_momentum),
          gradients[name],
        );
        variable(name, "momentum").assign(momentum);
        return tf.add(gradients[name], tf.mul(momentum, args.muon_momentum));
      });
      // This scale gives the update the size of Adam's, so that one learning rate serves both.
      const scale = tf.mul(scalars.rate, 0.2 * Math.sqrt(Math.max(...directions[0].shape)));
      const updates = tf.unstack(tf.mul(orthogonalize(tf.stack(directions)), scale));
      names.forEach((name, i) =>
        variable(name).assign(tf.sub(tf.mul(variable(name).read(), shrink), updates[i])),
      );
    }
  }

  private usesMuon(name: string): boolean {
    return this.args.optimizer === "muon" && this.parameters[name].inBlock === true;
  }
}

/** Each matrix of the stack, with its singular values moved near 1. */
function orthogonalize(stack: tf.Tensor): tf.Tensor {
  const { steps, a, b, c } = NEWTON_SCHULZ;
  const [, rows, columns] = stack.shape;
  const isTall = rows > columns;
  let x = tf.div(stack, tf.add(tf.sqrt(tf.sum(tf.square(stack), [1, 2], true)), 1e-7));
  for (let step = 0; step < steps; step++) {
    const gram = raw.matMul(x, x, isTall ? "T." : ".T");
    const polynomial = tf.add(tf.mul(gram, b), tf.mul(raw.matMul(gram, gram), c));
    x = tf.add(tf.mul(x, a), isTall ? raw.matMul(x, polynomial) : raw.matMul(polynomial, x));
  }
  return x;
}
