/** The frequencies of rotary positions, with Hugging Face's kinds of scaling. */
import type { Args } from "../config/args";

type RopeConfig = Pick<Args, "head_dim" | "rope_theta" | "rope_scaling">;

/** YaRN keeps the pairs that turn this often in the original context, and slows those that turn this seldom. */
const YARN_TURNS = { kept: 32, slowed: 1 };

/** Radians per position for each pair of a head's features. */
export function ropeFrequencies(config: RopeConfig): number[] {
  const { head_dim: size, rope_theta: theta, rope_scaling: scaling } = config;
  return Array.from({ length: size / 2 }, (_, pair) => {
    const frequency = theta ** ((-2 * pair) / size);
    if (scaling === null || scaling.rope_type === "default") return frequency;
    if (scaling.rope_type === "linear") return frequency / scaling.factor;
    // The others slow the slow pairs by `factor`, keep the fast ones, and blend those in between.
    const span = scaling.original_max_position_embeddings / (2 * Math.PI);
    const pairTurning = (turns: number): number =>
      (size * Math.log(span / turns)) / (2 * Math.log(theta));
    const kept =
      scaling.rope_type === "llama3"
        ? ramp(span * frequency, scaling.low_freq_factor, scaling.high_freq_factor)
        : 1 -
          ramp(
            pair,
            Math.max(0, Math.floor(pairTurning(YARN_TURNS.kept))),
            Math.min(size - 1, Math.ceil(pairTurning(YARN_TURNS.slowed))),
          );
    return frequency * (kept + (1 - kept) / scaling.factor);
  });
}

/** What multiplies the product of a query and a key. */
export function attentionScale({ head_dim: size, rope_scaling: scaling }: RopeConfig): number {
  const yarn = scaling?.rope_type === "yarn" ? 1 + 0.1 * Math.log(Math.max(1, scaling.factor)) : 1;
  return yarn ** 2 * size ** -0.5;
}

function ramp(value: number, from: number, to: number): number {
  return value <= from ? 0 : Math.min(1, (value - from) / (to - from));
}
