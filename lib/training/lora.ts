/**
 * LoRA, with the adapters always merged: a matrix holds `W + scale · B A`, and each update moves it
 * by the change in that product. The forward pass, evaluation and saving thus see a plain model.
 */
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import type { Args } from "../config/args";
import * as raw from "../engine/raw-ops";
import type { Tensors } from "../engine/recorder";
import type { Variables } from "../engine/variables";
import { Random } from "../generators/random";
import type { Architecture, Hooks, Parameter } from "../models/architecture";
import { differentiable } from "../models/differentiable";
import { readAll } from "../models/functions";
import { randomNormal } from "../models/model";

export class Lora {
  /** `lora_A/NAME` is [rank, inputs] and `lora_B/NAME` [outputs, rank]. */
  readonly adapters: Record<string, Parameter> = {};
  private readonly matrices: Record<string, Parameter> = {};
  private readonly scale: number;

  constructor(
    private readonly args: Args,
    { parameters }: Architecture,
  ) {
    const rank = args.lora_rank!;
    this.scale = args.lora_alpha / rank;
    for (const [name, parameter] of Object.entries(parameters)) {
      if (!parameter.inBlock) continue;
      const [outputs, inputs] = parameter.shape;
      this.matrices[name] = parameter;
      this.adapters[`lora_A/${name}`] = { shape: [rank, inputs], init: "normal", inBlock: true };
      this.adapters[`lora_B/${name}`] = { shape: [outputs, rank], init: "zeros", inBlock: true };
    }
  }

  /** B is zero, so the model starts as it is. A has the variance that PEFT gives it. */
  reset(variables: Variables): void {
    const random = new Random("adapters", this.args.seed);
    for (const [name, { shape, init }] of Object.entries(this.adapters)) {
      const variable = variables.shared(name, shape);
      if (init === "zeros") variable.assignZeros();
      else variable.assign(randomNormal(shape, (3 * shape[1]) ** -0.5, random)());
    }
  }

  /** A product with the merged matrix, whose gradient goes to the adapters. */
  linear(weights: Tensors, adapters: Tensors): Hooks["linear"] {
    return (name, x) => {
      const [a, b] = pair(adapters, name);
      return differentiable([a, b, x], () => ({
        value: raw.matMul(weights[name], x),
        keep: [a, b, x],
        gradients: (dy, [a, b, x]) => [
          raw.matMul(tf.mul(raw.matMul(b, dy, "T."), this.scale), x, ".T"),
          raw.matMul(dy, tf.mul(raw.matMul(a, x), this.scale), ".T"),
          raw.matMul(weights[name], dy, "T."),
        ],
      }));
    };
  }

  /** Runs `update` on the adapters, and moves the matrices with them. */
  merging(variables: Variables, update: () => void): void {
    // A copy, since an update may write in place.
    const before = mapValues(readAll(variables, this.adapters), raw.copy);
    update();
    const after = readAll(variables, this.adapters);
    for (const [name, { shape }] of Object.entries(this.matrices)) {
      tf.tidy(() => {
        const [[a, b], [newA, newB]] = [pair(before, name), pair(after, name)];
        // B'A' - BA = (B' - B) A' + B (A' - A), in which nothing large cancels.
        const left = tf.mul(tf.concat([tf.sub(newB, b), b], 1), this.scale);
        variables.shared(name, shape).add(raw.matMul(left, tf.concat([newA, tf.sub(newA, a)], 0)));
      });
    }
  }
}

function pair(adapters: Tensors, name: string): tf.Tensor[] {
  return [adapters[`lora_A/${name}`], adapters[`lora_B/${name}`]];
}
