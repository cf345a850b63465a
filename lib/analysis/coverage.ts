import { range } from "../base/collections";
import type { Row } from "../base/rows";
import type { Args } from "../config/args";
import { pause } from "../engine/pause";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import type { Work } from "./prompts";

/** How often each id occurs as a chain token in the `n_tasks` training prompts. It yields the share done after each. */
function* counting(dataset: TokenizedDataset, counts: Float64Array): Generator<number> {
  for (let index = 0; index < dataset.length; index++) {
    for (const { chain_tokens } of dataset.task(index).examples)
      for (const token of chain_tokens) counts[token]++;
    yield (index + 1) / dataset.length;
  }
}

const PAUSE_EVERY_MS = 100;

export function chainTokenCounts(args: Args, onProgress?: Work["onProgress"]): Float64Array {
  const counts = new Float64Array(args.vocab_size);
  for (const fraction of counting(new TokenizedDataset(args), counts)) onProgress?.(fraction);
  return counts;
}

/** The same, in a process that has to hear an interrupt or a message meanwhile. */
export async function chainTokenCountsPausing(
  args: Args,
  { signal, onProgress }: Work,
): Promise<Float64Array> {
  const counts = new Float64Array(args.vocab_size);
  let paused = Date.now();
  for (const fraction of counting(new TokenizedDataset(args), counts)) {
    if (Date.now() - paused < PAUSE_EVERY_MS) continue;
    onProgress?.(fraction);
    await pause(signal);
    paused = Date.now();
  }
  return counts;
}

/** TokenCoverage: distinct chain tokens over V. It grows with the dataset, whose size is given beside it. */
export function coverageRow({ n_tasks }: Args, counts: Float64Array): Row {
  return { n_tasks, coverage: counts.filter((count) => count > 0).length / counts.length };
}

/** A row per id, commonest first. */
export function frequencyRows(counts: Float64Array): Row[] {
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
