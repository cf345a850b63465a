/** `tf.grads` from inside another gradient, whose tape tfjs would otherwise throw away. */
import * as tf from "@tensorflow/tfjs-core";

export function nestedGradients(
  output: () => tf.Tensor,
  inputs: tf.Tensor[],
  dy: tf.Tensor,
): tf.Tensor[] {
  const { state } = tf.engine();
  const outer = state.activeTape;
  try {
    return tf.grads(output)(inputs, dy);
  } finally {
    state.activeTape = outer;
  }
}
