import { COT_CLAIMS } from "./chain-of-thought";
import { PRETRAINED_CLAIMS } from "./pretrained";
import { RECIPE_CLAIMS } from "./recipe";
import { judgeRecorded, type Judgement } from "./verdicts";

export const CLAIMS = [...COT_CLAIMS, ...RECIPE_CLAIMS, ...PRETRAINED_CLAIMS];

/** Each claim of the two papers, judged on the recorded results. */
export function judgeClaims(): Judgement[] {
  return judgeRecorded(CLAIMS);
}
