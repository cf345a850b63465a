/** Collects tensors from inside nested `tf.tidy` calls, and hands them to the caller's. */
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import type { Tensors } from "./recorder";

export class Keeper {
  private readonly kept: Tensors = {};

  add(name: string, tensor: tf.Tensor): tf.Tensor {
    this.kept[name] = tf.keep(tensor.clone());
    return tensor;
  }

  during(work: () => void): Tensors {
    try {
      work();
      return mapValues(this.kept, (tensor) => tensor.clone());
    } finally {
      tf.dispose(this.kept);
    }
  }
}
