/** The training step: forward, backward and update, compiled into the model's own graph. */
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import type { Args } from "../config/args";
import { device } from "../engine/backend";
import type { FloatArrays, Functions, FunctionSpec } from "../engine/program";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import type { Variables } from "../engine/variables";
import { sourceOf } from "../huggingface/hub";
import { NO_CACHE, type Architecture, type Tokens } from "../models/architecture";
import { floatInputs, LABELLED_INPUTS, type Labelled } from "../models/batches";
import { readAll, transferFunctions, type Shapes } from "../models/functions";
import { crossEntropy } from "../models/layers";
import { checkShapes, Model } from "../models/model";
import { checkFits } from "./costs";
import { GradientSums } from "./gradient-sums";
import { Lora } from "./lora";
import { Optimizer, STEP_SCALARS, stepScalars } from "./optimizers";

export interface StepResult {
  /** Mean cross-entropy over the labelled tokens of the batch. */
  loss: number;
  /** Before clipping. */
  gradNorm: number;
}

export function totalSteps(args: Args): number {
  return args.num_epochs * Math.ceil(args.n_tasks / args.batch_size);
}

export class Trainer {
  readonly model: Model;
  private stateShapes: Shapes = {};

  /**
   * The model has no weights yet: set or initialize them. `settableGradients` also compiles
   * `setGradients`, which replaces the summed gradient with one from the host.
   */
  constructor(
    readonly args: Args,
    { settableGradients = false } = {},
  ) {
    checkFits(args, device());
    const functions = (architecture: Architecture): Functions => {
      const lora = args.lora_rank === null ? undefined : new Lora(args, architecture);
      const optimizer = new Optimizer(args, lora?.adapters ?? architecture.parameters);
      this.stateShapes = { ...optimizer.state, ...lora?.adapters };
      return {
        ...transferFunctions("State", this.stateShapes),
        ...trainingFunctions(args, architecture, optimizer, settableGradients, lora),
      };
    };
    this.model = new Model(args, { source: sourceOf(args), functions });
    this.model.program.run("reset");
  }

  /**
   * Takes step number `step`, counted from 1. An abort leaves the weights and the optimizer as they
   * were, but the trainer unfit for further steps.
   */
  async step(batch: Labelled[], step: number, signal?: AbortSignal): Promise<StepResult> {
    const loss = await this.accumulate(batch, signal);
    return { loss, gradNorm: this.update(step) };
  }

  /** Adds the batch's gradient to the running sum, and returns its loss. */
  accumulate(batch: Labelled[], signal?: AbortSignal): Promise<number> {
    return this.model.meanLoss(batch, signal, "accumulate");
  }

  /** Applies and clears the summed gradient, and returns its norm. */
  update(step: number): number {
    const scalars = stepScalars(this.args, step, totalSteps(this.args));
    const feed = mapValues(scalars, (value) => ({ shape: [], values: Float32Array.of(value) }));
    return this.model.program.run("update", [feed])[0].norm.values[0];
  }

  /** The gradient summed so far. */
  gradients(): FloatArrays {
    return this.model.program.run("getGradients")[0];
  }

  /** With LoRA it includes the adapters. */
  optimizerState(): FloatArrays {
    return this.model.program.run("getState")[0];
  }

  setOptimizerState(state: FloatArrays): void {
    checkShapes(state, this.stateShapes);
    this.model.program.run("setState", [state]);
  }
}

function trainingFunctions(
  args: Args,
  architecture: Architecture,
  optimizer: Optimizer,
  settableGradients: boolean,
  lora?: Lora,
): Functions {
  const { parameters } = optimizer;
  const names = Object.keys(parameters);
  const sums = (variables: Variables): GradientSums => new GradientSums(variables, parameters);
  const named = (tensors: tf.Tensor[]): Tensors =>
    Object.fromEntries(names.map((name, i) => [name, tensors[i]]));
  const setGradients: FunctionSpec = {
    inputs: floatInputs(parameters),
    body(inputs, variables) {
      sums(variables).clear();
      sums(variables).add(inputs);
    },
  };

  return {
    ...(settableGradients && { setGradients }),
    getGradients: {
      // The zeros give an empty sum its full shape.
      body: (_, variables) =>
        mapValues(sums(variables).totals(), (sum, name) =>
          tf.add(sum, tf.fill(parameters[name].shape, 0)),
        ),
    },
    reset: {
      body(_, variables) {
        sums(variables).clear();
        for (const [name, { shape }] of Object.entries(optimizer.state))
          variables.shared(name, shape).assignZeros();
        lora?.reset(variables);
      },
    },
    accumulate: {
      inputs: LABELLED_INPUTS,
      perLane: true,
      bfloat16: args.precision === "bfloat16",
      body(inputs, variables) {
        const frozen = lora && readAll(variables, architecture.parameters);
        const losses = (...trained: tf.Tensor[]): tf.Tensor => {
          const weights = frozen ?? named(trained);
          const hooks = { ...NO_CACHE, linear: lora?.linear(weights, named(trained)) };
          const logits = architecture.forward(weights, inputs as unknown as Tokens, hooks);
          return crossEntropy(logits, tf.reshape(inputs.targets, [-1]));
        };
        const shares = tf.reshape(inputs.shares, [-1]);
        const { value, grads } = tf.valueAndGrads(losses)(
          Object.values(readAll(variables, parameters)),
          shares,
        );
        sums(variables).add(named(grads));
        return { loss: tf.sum(tf.mul(value, shares)) };
      },
    },
    update: {
      inputs: Object.fromEntries(
        STEP_SCALARS.map((name) => [name, { shape: [], dtype: "float32" }]),
      ),
      body(scalars, variables) {
        const whole = sums(variables).totals();
        const norm = tf.sqrt(tf.mul(tf.sum(tf.stack(Object.values(whole).map(raw.l2Loss))), 2));
        const limit = args.max_grad_norm;
        const factor =
          limit === null ? undefined : tf.minimum(tf.div(limit, tf.add(norm, 1e-6)), 1);
        const clipped = factor ? mapValues(whole, (gradient) => tf.mul(gradient, factor)) : whole;
        const update = (): void => optimizer.update(variables, clipped, scalars);
        if (lora) lora.merging(variables, update);
        else update();
        sums(variables).clear();
        return { norm };
      },
    },
  };
}
