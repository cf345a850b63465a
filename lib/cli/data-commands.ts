/** `generate` and `world`. Neither loads TensorFlow. */
import { range } from "../base/collections";
import { LabError } from "../base/errors";
import { versioned } from "../base/stored";
import { specialTokens } from "../config/tokens";
import { possibleSizes, type Split } from "../generators/structure";
import { datasetOf } from "../prompts/task-dataset";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { readArgs } from "./options";
import { printLines } from "./output";

const MOST_PRINTED_NUMBERS = 20_000_000;

export interface GenerateOptions {
  count?: number;
  start: number;
  split: Split;
  truth?: boolean;
}

export function generate(
  config: string,
  { count = Infinity, start, split, truth }: GenerateOptions,
): Promise<void> {
  const args = readArgs(config);
  const dataset = datasetOf(args, split);
  if (start >= dataset.length) {
    throw new LabError(
      `--start is ${start}; the ${split} split has prompts 0 to ${dataset.length - 1}.`,
    );
  }
  function* items(): Generator<object> {
    for (let index = start; index < Math.min(start + count, dataset.length); index++) {
      yield truth ? { ...dataset.get(index), ...dataset.truth(index) } : dataset.get(index);
    }
  }
  return printLines(items());
}

export function world(config: string): Promise<void> {
  const { args, world, structures } = new TokenizedDataset(readArgs(config));
  const poolSize = args.num_unique_H;
  const numbers =
    args.n_dims * (args.vocab_size + (poolSize ?? 0) * args.H_num_layers * args.n_dims);
  if (numbers > MOST_PRINTED_NUMBERS) {
    throw new LabError(
      `vocab_size, n_dims and num_unique_H give a world of ${numbers} numbers; at most ${MOST_PRINTED_NUMBERS} are printed.`,
    );
  }
  const fixedDags = possibleSizes(args).map((sizes) => ({
    ...sizes,
    adj_list: structures.fixedDag(sizes),
  }));
  return printLines([
    versioned({
      world_seed: args.world_seed,
      embeddings: world.embeddings(),
      reserved_token_ids: args.enable_special_tokens
        ? Object.values(specialTokens(args.vocab_size))
        : [],
      pool: poolSize && range(poolSize).map((index) => world.weights(world.pooled(index))),
      fixed_dags: args.ablation_fixed_dag ? fixedDags : null,
    }),
  ]);
}
