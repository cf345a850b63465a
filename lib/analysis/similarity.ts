import * as tf from "@tensorflow/tfjs-core";
import { idOffset, ordinaryCount } from "../config/tokens";
import { toHost } from "../engine/program";
import * as raw from "../engine/raw-ops";
import { World } from "../generators/world";
import type { Model } from "../models/model";

export type Similarity = { subspace_similarity: number; similarity_chance: number };

/** `‖U_Eᵀ U_model‖²_F / d`, with U the top d left singular vectors of the ordinary ids' embeddings. */
export function similarityRow(model: Model): Similarity {
  const { args, architecture } = model;
  const count = ordinaryCount(args);
  const table = tf.tidy(() => model.deviceWeights()[architecture.embeddings]);
  const learned = toHost(table);
  table.dispose();
  const basis = (values: Float32Array, width: number): tf.Tensor => {
    const vectors = raw.leftSingularVectors(
      tf.tensor2d(values.subarray(0, count * width), [count, width]),
    );
    return tf.slice(vectors, 0, [count, Math.min(args.n_dims, width, count)]);
  };
  const overlap = tf.tidy(() => {
    const hidden = basis(Float32Array.from(new World(args).rule.embeddings), args.n_dims);
    return tf
      .sum(
        tf.square(
          raw.matMul(
            hidden,
            basis(learned.values.subarray(idOffset(args) * learned.shape[1]), learned.shape[1]),
            "T.",
          ),
        ),
      )
      .dataSync()[0];
  });
  return { subspace_similarity: overlap / args.n_dims, similarity_chance: args.n_dims / count };
}
