import "./engine/environment";

export { Args } from "./config/args";
export { LabError } from "./config/errors";
export { TokenizedDataset } from "./prompts/tokenized-dataset";
export { WordDataset } from "./prompts/word-dataset";
export { compare, summarize, toCsv, toFrame, toRows, where } from "./analysis/frames";
