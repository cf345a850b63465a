/** The dataset of whichever task the settings name. */
import type { Args } from "../config/args";
import type { Split } from "../generators/structure";
import { TokenizedDataset } from "./tokenized-dataset";
import { WordDataset } from "./word-dataset";

export function datasetOf(args: Args, split?: Split): TokenizedDataset | WordDataset {
  return new (args.task === "words" ? WordDataset : TokenizedDataset)(args, split);
}
