import { range } from "../base/collections";
import type { Row } from "../base/rows";
import type { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { TokenizedDataset } from "../prompts/tokenized-dataset";

/** How often each id occurs as a chain token in the `n_tasks` training prompts. */
function chainTokenCounts(dataset: TokenizedDataset): Float64Array {
  const counts = new Float64Array(dataset.args.vocab_size);
  for (let index = 0; index < dataset.length; index++) {
    for (const { chain_tokens } of dataset.task(index).examples)
      for (const token of chain_tokens) counts[token]++;
  }
  return counts;
}

/** TokenCoverage: distinct chain tokens over V. It grows with the dataset, whose size is given beside it. */
export function coverageRow(settings: Args | Settings): Row {
  const dataset = new TokenizedDataset(settings);
  const counts = chainTokenCounts(dataset);
  return {
    n_tasks: dataset.length,
    coverage: counts.filter((count) => count > 0).length / counts.length,
  };
}

/** A row per id, commonest first. */
export function frequencyRows(settings: Args | Settings): Row[] {
  const counts = chainTokenCounts(new TokenizedDataset(settings));
  const total = counts.reduce((a, b) => a + b, 0);
  return range(counts.length)
    .sort((a, b) => counts[b] - counts[a])
    .map((token, i) => ({
      rank: i + 1,
      token,
      count: counts[token],
      frequency: counts[token] / total,
    }));
}
