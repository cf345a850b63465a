/**
 * One run on several ranks. Rank 0 runs the usual loop, and so alone reads and writes the run folder
 * and evaluates. The others only take the steps with it.
 */
import type { Args } from "../config/args";
import { LabError } from "../config/errors";
import type { Ranks } from "../engine/mpi";
import { fetchFor } from "../models/hub";
import { itemsOf } from "../models/items";
import { runKey } from "./identity";
import { batchAt, type Team } from "./loop";
import { RankTrainer } from "./rank-trainer";
import { totalSteps } from "./trainer";

/** In place of a number of steps taken. */
const FINISHED = -1;

function fromFirstRank(ranks: Ranks, value = NaN): number {
  const values = Float64Array.of(value);
  ranks.broadcast(values);
  return values[0];
}

function checkSameRun(args: Args, ranks: Ranks): void {
  const key = Buffer.from(runKey(args));
  ranks.broadcast(key);
  if (key.toString() !== runKey(args))
    throw new LabError(
      `Rank ${ranks.rank} has other settings than rank 0; all ranks train one run.`,
    );
}

/** Rank 0's part. `train` gets what the loop needs to take its steps with the other ranks. */
export async function lead<T>(
  args: Args,
  ranks: Ranks,
  train: (team: Team) => Promise<T>,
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
