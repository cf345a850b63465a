import "./engine/environment";
import "./files/origin";

export { Args } from "./config/args";
export { LabError } from "./base/errors";
export type { Settings } from "./config/schema";
export { specialTokens } from "./config/tokens";

export { registerDagStrategy, type DagStrategy } from "./generators/dag";
export { registerProcessor, type ProcessorFamily } from "./generators/processors";
export { Random } from "./generators/random";
export { World } from "./generators/world";
export { recipeSchedule, registerRecipe, type Recipe } from "./recipes/recipes";
export type { Item } from "./prompts/item";
export { registerPromptStrategy, type PromptStrategy } from "./prompts/strategies";
export { TokenizedDataset } from "./prompts/tokenized-dataset";
export { dropChains, offsetTokens } from "./prompts/transformations";
export { WordDataset, type ChatItem, type ChatMessage } from "./prompts/word-dataset";

export { device } from "./engine/backend";
export type { Architecture } from "./models/architecture";
export { registerModelFamily, type ModelFamily } from "./models/families";
export { loadModel, saveModel } from "./huggingface/load-save";
export { loadPretrained } from "./training/load-pretrained";
export { generate } from "./models/generation";
export { fetchModel } from "./huggingface/hub";
export { Model } from "./models/model";
export { Run } from "./runs/run";
export { Trainer } from "./training/trainer";

export type { EvaluationOptions } from "./evaluation/plan";
export { queryAttention } from "./analysis/attention";
export { atEnd, compare, melt, summarize, toCsv, toFrame, toRows, where } from "./tables/frames";
export type { Frame } from "./tables/frames";
export type { EvaluationRow, Row, SweepRow } from "./base/rows";
export { promptPairs } from "./analysis/patching";
export type { ActivationHooks } from "./models/hooks";
export { deleteRun } from "./sweeps/store";
export type { DataFrame, Series } from "danfojs-node";
export type { Card } from "./sweeps/card";
export { useScale } from "./papers/chosen-scale";
export { judgeClaims } from "./papers/claims";

export * from "./display";
export { showScale } from "./display/scale";
export { meanText } from "./display/sentences";
export { showScoreboard, showVerdict } from "./display/scoreboard";
export * from "./api";
