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

/** Hands a forward pass's tensors to the scope around it, since a part that runs again may close over any of them. */
export function keepForBackwardPass(): void {
  const [outer, forward] = tf.engine().state.scopeStack.slice(-2);
  outer.track.push(...forward.track.splice(0));
}
