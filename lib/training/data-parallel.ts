/**
 * One run on several ranks. Rank 0 runs the usual loop, and so alone reads and writes the run folder
 * and evaluates. The others only take the steps with it.
 */
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import { totalSteps } from "../config/stages";
import type { Ranks } from "../engine/mpi";
import { hashOf } from "../files/hash";
import { fetchFor } from "../huggingface/hub";
import { itemsOf } from "./items";
import { batchAt, type RankGroup } from "./loop";
import { RankTrainer } from "./rank-trainer";

/** In place of a number of steps taken. */
const FINISHED = -1;

function fromFirstRank(ranks: Ranks, value = NaN): number {
  const values = Float64Array.of(value);
  ranks.broadcast(values);
  return values[0];
}

function checkSameRun(args: Args, ranks: Ranks): void {
  const own = hashOf([args.inEffect(), args.plugins()]);
  const first = Buffer.from(own);
  ranks.broadcast(first);
  if (first.toString() !== own)
    throw new LabError(
      `Rank ${ranks.rank} has other settings than rank 0; all ranks train one run.`,
    );
}

/** Rank 0's part. `train` gets what the loop needs to take its steps with the other ranks. */
export async function lead<T>(
  args: Args,
  ranks: Ranks,
  train: (group: RankGroup) => Promise<T>,
): Promise<T> {
  checkSameRun(args, ranks);
  let trainer: RankTrainer;
  const result = await train({
    size: ranks.size,
    createTrainer: () => (trainer = new RankTrainer(args, ranks)),
    start(stepsTaken) {
      fromFirstRank(ranks, stepsTaken);
      trainer.synchronize();
    },
  });
  fromFirstRank(ranks, FINISHED);
  ranks.leave();
  return result;
}

/** The part of every other rank. It returns when rank 0 has finished the run. */
export async function follow(args: Args, ranks: Ranks): Promise<void> {
  checkSameRun(args, ranks);
  await fetchFor(args);
  const trainer = new RankTrainer(args, ranks);
  const dataset = itemsOf(trainer.model, "train");
  trainer.model.initialize();
  for (let taken; (taken = fromFirstRank(ranks)) !== FINISHED;) {
    trainer.synchronize();
    for (let step = taken + 1; step <= totalSteps(args); step++)
      await trainer.step(batchAt(dataset, step, ranks.rank, ranks.size), step);
  }
  trainer.model.dispose();
  ranks.leave();
}
