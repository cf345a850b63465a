import * as tf from "@tensorflow/tfjs-core";

type Tensor = tf.Tensor;

/** What a forward pass gives: its value, the tensors to keep, and its inputs' gradients from them. */
interface Pass {
  value: Tensor;
  keep: Tensor[];
  gradients(dy: Tensor, kept: Tensor[]): Tensor[];
}

/** An operation on `inputs` with a gradient written by hand. */
export function differentiable(inputs: Tensor[], forward: () => Pass): Tensor {
  return tf.customGrad((...parameters) => {
    const { value, keep, gradients } = forward();
    (parameters[inputs.length] as tf.GradSaveFunc)(keep);
    return { value, gradFunc: gradients };
  })(...inputs);
}
