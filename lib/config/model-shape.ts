/** The settings of the network alone, under Hugging Face's names. */
import { z } from "zod";
import { check } from "../base/errors";
import { resolveHeads, type ResolvedSettings } from "./resolve";
import { SETTING_GROUPS, type Settings } from "./schema";

export const SHAPE_SETTINGS = [
  "vocab_size",
  ...Object.keys(SETTING_GROUPS.model),
] as ShapeSetting[];

type ShapeSetting = "vocab_size" | keyof typeof SETTING_GROUPS.model;
export type ModelShape = Pick<ResolvedSettings, ShapeSetting>;

export function shapeIn(settings: ModelShape): ModelShape {
  return Object.fromEntries(SHAPE_SETTINGS.map((name) => [name, settings[name]])) as ModelShape;
}

const shapeSchema = z.strictObject({
  vocab_size: SETTING_GROUPS.data.vocab_size,
  ...SETTING_GROUPS.model,
});

export function checkedShape(given: Settings): ModelShape {
  const parsed = check(shapeSchema, given);
  return { ...parsed, ...resolveHeads(parsed, given) };
}
