import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import type { Tensors } from "../engine/recorder";
import type { Variable, Variables } from "../engine/variables";
import type { Shapes } from "../models/functions";

/**
 * The running sum of each parameter's gradient, to which the lanes add in turn. An empty sum is a single
 * zero, which broadcasts: it takes no memory between steps, and no pass to clear.
 */
export class GradientSums {
  constructor(
    private readonly variables: Variables,
    private readonly parameters: Shapes,
  ) {}

  add(gradients: Tensors): void {
    for (const [name, gradient] of Object.entries(gradients)) {
      const sum = this.sum(name);
      tf.tidy(() => sum.assign(tf.add(gradient, sum.read(gradient.shape))));
    }
  }

  totals(): Tensors {
    return mapValues(this.parameters, ({ shape }, name) => this.sum(name).read(shape));
  }

  clear(): void {
    for (const [name, { shape }] of Object.entries(this.parameters))
      this.sum(name).assign(tf.zeros(shape.map(() => 1)));
  }

  private sum(name: string): Variable {
    const anyShape = this.parameters[name].shape.map(() => -1);
    return this.variables.shared(`gradient/${name}`, anyShape);
  }
}
