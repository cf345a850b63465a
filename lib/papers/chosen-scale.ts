/** A notebook's choice of scale, which its cells follow without naming it. */
import { z } from "zod";
import { check } from "../base/errors";
import { choice, flag } from "../config/fields";
import type { Card } from "../sweeps/card";
import { CARDS } from "./cards";

const schema = z.strictObject(
  { scale: choice(["smoke", "laptop", "paper"]).optional(), retrain: flag.optional() },
  "a mapping",
);
type Choice = z.output<typeof schema>;

let chosen: Choice = {};

/** From now on the papers' cards run at this `scale`, and with `retrain` ignore data/, unless a call says otherwise. */
export function useScale(given: z.input<typeof schema>): void {
  chosen = check(schema, given, "option");
}

export function withChosenScale<T extends { scale?: string; retrain?: boolean }>(
  card: Card,
  request: T,
): T {
  return CARDS.includes(card) ? { ...chosen, ...request } : request;
}
