/** The frequencies of rotary positions, with Hugging Face's kinds of scaling. */
import type { ModelShape } from "../config/model-shape";

type RopeConfig = Pick<ModelShape, "head_dim" | "rope_theta" | "rope_scaling">;

/** Radians per position for each pair of a head's features. */
export function ropeFrequencies(config: RopeConfig): number[] {
  const { head_dim: size, rope_theta: theta, rope_scaling: scaling } = config;
  return Array.from({ length: size / 2 }, (_, pair) => {
    const frequency = theta ** ((-2 * pair) / size);
    if (scaling === null || scaling.rope_type === "default") return frequency;
    if (scaling.rope_type === "linear") return frequency / scaling.factor;
    // The others slow the slow pairs by `factor`, keep the fast ones, and blend those in between.
    const span = scaling.original_max_position_embeddings / (2 * Math.PI);
    const pairTurning = (turns: number, round: (pair: number) => number): number => {
      const exact = (size * Math.log(span / turns)) / (2 * Math.log(theta));
      return scaling.truncate === false ? exact : round(exact);
    };
    // YaRN keeps the pairs that turn `beta_fast` times in the original context, and slows those that turn `beta_slow` times.
    const kept =
      scaling.rope_type === "llama3"
        ? ramp(span * frequency, scaling.low_freq_factor, scaling.high_freq_factor)
        : 1 -
          ramp(
            pair,
            Math.max(0, pairTurning(scaling.beta_fast ?? 32, Math.floor)),
            Math.min(size - 1, pairTurning(scaling.beta_slow ?? 1, Math.ceil)),
          );
    return frequency * (kept + (1 - kept) / scaling.factor);
  });
}

/** What multiplies the product of a query and a key. */
export function attentionScale({ head_dim: size, rope_scaling: scaling }: RopeConfig): number {
  if (scaling?.rope_type !== "yarn") return size ** -0.5;
  return (scaling.attention_factor ?? yarnFactor(scaling.factor)) ** 2 * size ** -0.5;
}

export function yarnFactor(factor: number, weight = 1): number {
  return 1 + 0.1 * weight * Math.log(Math.max(1, factor));
}

function ramp(value: number, from: number, to: number): number {
  return Math.max(0, Math.min(1, (value - from) / (to - from || 0.001)));
}
