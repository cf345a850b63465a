/** A longer run goes on from a shorter one, as far as their steps are the same. */
import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { range, spread } from "../base/collections";
import type { Args } from "../config/args";
import { idleSettings } from "../config/idle";
import { totalSteps } from "../config/stages";
import { readMapping } from "../files/read-mapping";
import { datasetOf } from "../prompts/task-dataset";
import { learningRate } from "../training/optimizers";
import { differences, identityOf, storeOf, type Identity } from "./identity";
import { IDENTITY_FILE, Run, storedIdentity } from "./run";

/** The settings that decide how long a run is. */
const LENGTH = ["n_tasks", "num_epochs", "decay_fraction"] as const;
const COMPARED_PROMPTS = 64;

/** How many of the first `most` steps the two runs take alike. */
function sharedSteps(a: Args, b: Args, most: number): number {
  const size = a.batch_size;
  // Another n_tasks ends the first pass elsewhere.
  const prompts = a.n_tasks === b.n_tasks ? Infinity : Math.min(a.n_tasks, b.n_tasks);
  const limit = Math.min(most, totalSteps(a), totalSteps(b), Math.floor(prompts / size));
  const datasets = [a, b].map((args) => datasetOf(args));
  const agree = (of: (args: Args, dataset: (typeof datasets)[number]) => unknown): boolean =>
    isDeepStrictEqual(of(a, datasets[0]), of(b, datasets[1]));
  // A recipe spreads its probabilities over all the prompts, however many they are.
  const mayDiffer = prompts < Infinity && a.cot_example_prob_recipe_info !== null;
  const isAlike = (step: number): boolean =>
    agree((args) => learningRate(args, step, totalSteps(args))) &&
    (!mayDiffer ||
      agree((_, { mixture }) =>
        range(size).map((i) => mixture.probability((step - 1) * size + i)),
      ));
  let steps = 0;
  while (steps < limit && isAlike(steps + 1)) steps++;
  // A registered function may read n_tasks too.
  const sample = spread(Math.min(steps * size, a.n_tasks), COMPARED_PROMPTS);
  return agree((_, dataset) => sample.map((index) => dataset.get(index))) ? steps : 0;
}

/** The newest checkpoint of `other` that `args` would have written too. */
function sharedCheckpoint(other: Run, args: Args): number {
  const steps = other.checkpoints.steps();
  const shared = sharedSteps(other.args, args, steps.at(-1) ?? 0);
  // In format 1 the last checkpoint holds the last step's evaluation, due or not.
  const hasExtraLine = (step: number): boolean =>
    step === totalSteps(other.args) &&
    step % args.eval_every_n_steps !== 0 &&
    other.checkpoints.progress(step).metrics.at(-1)?.step === step;
  return (
    steps.findLast((step) => step <= shared && step < totalSteps(args) && !hasExtraLine(step)) ?? 0
  );
}

/** A damaged run, or one of a later release, is no reason to refuse another. */
function readableIdentity(folder: string): Identity {
  try {
    return storedIdentity(folder)!;
  } catch {
    return {};
  }
}

/** The runs beside this one or in its store that it could go on from, the furthest first. */
export function headStarts({ args, folder }: Run): { run: Run; step: number }[] {
  const wanted = identityOf(args);
  const folders = [
    ...new Set([dirname(folder), storeOf(args)].map((path) => resolve(path))),
  ].flatMap(runFoldersIn);
  return folders
    .flatMap((other) => {
      const stored = readableIdentity(other);
      const differ = (ignored: readonly string[]): boolean =>
        differences(stored, wanted, [...idleSettings(args), ...ignored]).length > 0;
      if (differ(LENGTH) || !differ([])) return [];
      const own = readMapping(join(other, "args.json"));
      const run = new Run(
        other,
        args.variant(Object.fromEntries(LENGTH.map((name) => [name, own[name]]))),
      );
      return { run, step: sharedCheckpoint(run, args) };
    })
    .filter(({ step }) => step > 0)
    .sort((a, b) => b.step - a.step);
}

export function runFoldersIn(store: string): string[] {
  const folders = existsSync(store)
    ? readdirSync(store)
        .sort()
        .map((name) => join(store, name))
    : [];
  return folders.filter((folder) =>
    [IDENTITY_FILE, "args.json"].every((name) => existsSync(join(folder, name))),
  );
}
