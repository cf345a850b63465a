/** The analyses that a card can ask for, by name. */
import type { z } from "zod";
import { check, LabError, unknownChoice } from "../base/errors";
import type { Row } from "../base/rows";
import type { Model } from "../models/model";
import { ablationSchema, headAblationRows } from "./ablation";
import { divergenceRows, divergenceSchema } from "./bayes";
import { dagRecoveryRows, recoverySchema } from "./dag-recovery";
import { faithfulnessRows, faithfulnessSchema } from "./faithfulness";
import { lensSchema, logitLensRows } from "./logit-lens";
import { patchingRows, patchingSchema } from "./patching";
import { parentProbeRows, probeSchema } from "./probes";
import type { Work } from "./prompts";

const ANALYSES_BY_NAME = {
  logit_lens: { schema: lensSchema, rows: logitLensRows },
  head_ablation: { schema: ablationSchema, rows: headAblationRows },
  patching: { schema: patchingSchema, rows: patchingRows },
  parent_probes: { schema: probeSchema, rows: parentProbeRows },
  dag_recovery: { schema: recoverySchema, rows: dagRecoveryRows },
  faithfulness: { schema: faithfulnessSchema, rows: faithfulnessRows },
  posterior_kl: { schema: divergenceSchema, rows: divergenceRows },
};

export type AnalysisName = keyof typeof ANALYSES_BY_NAME;
export type AnalysisOptions<Name extends AnalysisName> = z.input<
  (typeof ANALYSES_BY_NAME)[Name]["schema"]
>;
export type AnalysisRequest = {
  [Name in AnalysisName]: { analysis: Name } & AnalysisOptions<Name>;
}[AnalysisName];

/** Refuses a request that no model could answer. */
export function checkAnalysis({ analysis, ...options }: AnalysisRequest): void {
  if (!Object.hasOwn(ANALYSES_BY_NAME, analysis))
    throw new LabError(unknownChoice("analysis", String(analysis), Object.keys(ANALYSES_BY_NAME)));
  check(ANALYSES_BY_NAME[analysis].schema, options, "option");
}

export function analyse(
  model: Model,
  { analysis, ...options }: AnalysisRequest,
  work: Work,
): Promise<Row[]> {
  model.checkWorld();
  return ANALYSES_BY_NAME[analysis].rows(model, options as never, work);
}
