import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../engine/program";
import type { Tensors } from "../engine/recorder";
import type { Variable, Variables } from "../engine/variables";
import type { Shapes } from "../models/model";

/**
 * The running sum of each parameter's gradient, kept once per lane. An empty sum is a single zero,
 * which broadcasts: it takes no memory between steps, and no pass to clear.
 */
export class GradientSums {
  constructor(
    private readonly variables: Variables,
    private readonly parameters: Shapes,
  ) {}

  /** To the running lane's sums. */
  add(gradients: Tensors): void {
    for (const [name, gradient] of Object.entries(gradients)) {
      const sum = this.variables.own(...this.declaration(name));
      tf.tidy(() => sum.assign(tf.add(gradient, sum.read(gradient.shape))));
    }
  }

  /** Over all lanes, added in a fixed order. */
  totals(): Tensors {
    return mapValues(this.parameters, ({ shape }, name) =>
      tf.tidy(() =>
        this.lanes(name)
          .map((sum) => sum.read(shape))
          .reduce((a, b) => tf.add(a, b)),
      ),
    );
  }

  clear(): void {
    for (const [name, { shape }] of Object.entries(this.parameters)) {
      for (const sum of this.lanes(name)) sum.assign(tf.zeros(shape.map(() => 1)));
    }
  }

  private lanes(name: string): Variable[] {
    return this.variables.everyLane(...this.declaration(name));
  }

  private declaration(name: string): [string, number[]] {
    return [`gradient/${name}`, this.parameters[name].shape.map(() => -1)];
  }
}
