/**
 * A probe is a small sample of what the library computes, by part. It is stored beside a result, so that
 * an edit which changes the result is noticed, and one which changes only text or rounding is not.
 */

/** Text has to stay as it is, and numbers nearly so. */
export type Probe = Record<string, string | number[]>;

const TOLERANCE = 1e-4;
/** For a GPU's TensorFloat-32, and for parts named "rough …", where a near tie may fall either way. */
const LOOSE_TOLERANCE = 2e-2;

/** These depend on what this machine has at hand, or on the release, and count only if both sides have them. */
const OPTIONAL = /^(model|files|setting .*)$/;

export function sampled(values: Iterable<number>): number[] {
  return Array.from(values, (value) => (Number.isFinite(value) ? Number(value.toPrecision(7)) : 0));
}

function agree(then: Probe[string] = "", now: Probe[string] = "", tolerance: number): boolean {
  if (typeof then === "string" || typeof now === "string") return then === now;
  const reach = tolerance * Math.max(0, ...then.map(Math.abs));
  return then.length === now.length && then.every((value, i) => Math.abs(value - now[i]) <= reach);
}

/** The parts of `now` that differ from `then`. */
export function changedParts(then: Probe, now: Probe): string[] {
  const isOnGpu = [then.device, now.device].includes("GPU");
  return Object.keys(now).filter((part) => {
    const isRough = part.startsWith("rough");
    if (part === "device" || (OPTIONAL.test(part) && !(part in then)) || (isRough && isOnGpu))
      return false;
    return !agree(then[part], now[part], isOnGpu || isRough ? LOOSE_TOLERANCE : TOLERANCE);
  });
}
