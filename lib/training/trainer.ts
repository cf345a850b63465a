/** The training step: forward, backward and update, compiled into the model's own graph. */
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import type { Args } from "../config/args";
import { totalSteps } from "../config/stages";
import { keepForBackwardPass, nestedGradients } from "../engine/nested-gradients";
import {
  lazyTensor,
  type FloatArrays,
  type Functions,
  type FunctionSpec,
  type Inputs,
} from "../engine/program";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import type { Variables } from "../engine/variables";
import { originOf } from "../files/origin";
import { shapeOf, sourceOf } from "../huggingface/hub";
import { saveModel } from "../huggingface/load-save";
import { ModelFolder } from "../huggingface/model-folder";
import { NO_CACHE, type Architecture, type Hooks, type Tokens } from "../models/architecture";
import { floatInputs, LABELLED_INPUTS, type Labelled } from "../models/batches";
import { differentiable } from "../models/differentiable";
import { architectureOf } from "../models/families";
import { readAll, transferFunctions, type Shapes } from "../models/functions";
import { crossEntropy } from "../models/layers";
import { Model } from "../models/model";
import { checkShapes, initialWeights } from "../models/weights";
import { checkFits, recomputes } from "./costs";
import { GradientSums } from "./gradient-sums";
import { Lora } from "./lora";
import { learningRate, Optimizer, STEP_SCALARS, stepScalars } from "./optimizers";

export interface StepResult {
  /** Mean cross-entropy over the labelled tokens of the batch. */
  loss: number;
  /** Before clipping. */
  gradNorm: number;
}

export class Trainer {
  readonly model: Model;
  private readonly stateShapes: Shapes;
  private readonly lora?: Lora;

  /**
   * The model has no weights yet: initialize or restore them. `settableGradients` also compiles
   * `setGradients`, which replaces the summed gradient with one from the host.
   */
  constructor(
    readonly args: Args,
    { settableGradients = false } = {},
  ) {
    checkFits(args, "training");
    const source = sourceOf(args);
    const shape = shapeOf(args, source);
    const plain = architectureOf(args, shape);
    const lora =
      args.lora_rank === null
        ? undefined
        : new Lora(args, plain, initialWeights(args, shape, source));
    const optimizer = new Optimizer(args, lora?.adapters ?? plain.parameters);
    this.lora = lora;
    this.stateShapes = { ...optimizer.state, ...lora?.adapters };
    this.model = new Model(args, {
      source,
      architecture: lora?.architecture,
      startingWeights() {
        if (lora) return lora.initialWeights();
        if (args.init_from === null || source) return initialWeights(args, shape, source);
        return new ModelFolder(originOf(args.init_from)).weights(plain);
      },
      functions: (architecture) => ({
        ...transferFunctions("State", this.stateShapes),
        ...trainingFunctions(args, architecture, optimizer, settableGradients),
      }),
    });
    this.model.program.run("reset");
  }

  saveModel(folder: string): void {
    if (this.lora) this.lora.save(this.model, folder);
    else saveModel(this.model, folder);
  }

  /** Takes up a saved model and optimizer. With LoRA the model follows from the base and the adapters. */
  restore(weights: Inputs, state: Inputs): void {
    checkShapes(state, this.stateShapes);
    if (this.lora) this.model.initialize();
    else this.model.setWeights(weights);
    this.model.program.run("setState", [state]);
  }

  /**
   * Takes step number `step`, counted from 1. An abort leaves the weights and the optimizer as they
   * were, but the trainer unfit for further steps.
   */
  async step(batch: Labelled[], step: number, signal?: AbortSignal): Promise<StepResult> {
    // Refuses a step outside the plan before any gradient is added.
    learningRate(this.args, step, totalSteps(this.args));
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

  /** With LoRA it includes the adapters. Each array is copied to the host only while it is read. */
  optimizerState(): FloatArrays {
    const { program } = this.model;
    return mapValues(this.stateShapes, ({ shape }, name) =>
      lazyTensor(shape, () => program.call("getState")[0][name]),
    );
  }
}

/** Keeps only a block's input, and runs the block again when its gradient is due. */
function recomputing(trained: Tensors): Hooks["block"] {
  return (prefix, run, x) => {
    const own = Object.keys(trained)
      .filter((name) => name.includes(prefix))
      .map((name) => trained[name]);
    return differentiable([x, ...own], () => ({
      value: run(x),
      keep: [x],
      gradients(dy, [kept]) {
        const input = raw.after(kept, dy);
        return nestedGradients(() => run(input), [input, ...own], dy);
      },
    }));
  };
}

function trainingFunctions(
  args: Args,
  architecture: Architecture,
  optimizer: Optimizer,
  settableGradients: boolean,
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
      },
    },
    accumulate: {
      inputs: LABELLED_INPUTS,
      perLane: true,
      bfloat16: args.precision === "bfloat16",
      body(inputs, variables) {
        const weights = readAll(variables, architecture.parameters);
        const trained = names.map((name) => weights[name]);
        const hooks = {
          ...NO_CACHE,
          ...(recomputes(args) && { block: recomputing(named(trained)) }),
        };
        const losses = (): tf.Tensor => {
          const logits = architecture.forward(weights, inputs as unknown as Tokens, hooks);
          if (hooks.block) keepForBackwardPass();
          return crossEntropy(logits, tf.reshape(inputs.targets, [-1]));
        };
        const shares = tf.reshape(inputs.shares, [-1]);
        const { value, grads } = tf.valueAndGrads(losses)(trained, shares);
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
        optimizer.update(variables, clipped, scalars);
        sums(variables).clear();
        return { norm };
      },
    },
  };
}
