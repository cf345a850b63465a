/**
 * What format 1 stored has no probe. In its place stand the probes that the code of that format gives for
 * a few settings, which between them use every part of it. They are never remade.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Probe } from "../base/probe";
import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { DATA_FOLDER, STAND_IN } from "../files/shipped";

export interface Reference {
  settings: Settings;
  probe: Probe;
  /** The evaluation that the probe includes. */
  measure: Record<string, never>;
}

export function format1References(): (Reference & { args: Args })[] {
  const references: Reference[] = JSON.parse(
    readFileSync(join(DATA_FOLDER, "format-1.json"), "utf8"),
  );
  return references.map((reference) => {
    const { settings } = reference;
    return {
      ...reference,
      args: new Args({
        ...settings,
        ...(settings.task === "words" && { pretrained_model: STAND_IN }),
      }),
    };
  });
}
