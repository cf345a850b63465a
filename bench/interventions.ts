/** Cached passes and patching sweeps, against TransformerLens. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadModel, Model, promptPairs, saveModel, type Settings } from "cot-icl-lab";
import type { PatchingOptions } from "../dist/analysis/patching.js";
import { THREADS } from "../dist/engine/environment.js";
import { contest } from "./contest.ts";
import { RECIPE_MODEL, type Benchmark } from "./jobs.ts";
import { installTransformerLens } from "./peer-environment.ts";

const ROUNDS = 5;
/** One cached pass is too short to time. */
const REPEATS = { cache: 10, patch: 1 };

/** A copy of the recorded recipe model, or an untrained model of other settings on its task. */
function modelFor(changes?: Settings): Model {
  const recorded = loadModel(RECIPE_MODEL);
  return changes ? new Model(recorded.args.with(changes)).initialize() : recorded;
}

function intervening(
  kind: "cache" | "patch",
  name: string,
  count: number,
  changes?: Settings,
  options: PatchingOptions = {},
): Benchmark {
  return {
    name,
    async run() {
      installTransformerLens();
      const model = modelFor(changes);
      const folder = mkdtempSync(join(tmpdir(), "cot-icl-bench-"));
      saveModel(model, folder);
      const pairs = promptPairs(model.args, { count, change: options.change });
      const job = {
        kind,
        folder,
        repeats: REPEATS[kind],
        options: { ...options, count },
        pairs,
        names: model.activationNames(),
      };
      const [ours, peer] = await contest(
        [
          { who: "ours", job, units: job.repeats },
          { who: "peer", job, units: job.repeats },
        ],
        THREADS,
        ROUNDS,
      );
      rmSync(folder, { recursive: true });
      const note = `checksums ${[ours, peer].map(({ check }) => check!.toPrecision(5)).join(" and ")}`;
      return [{ name, ours, peer, note }];
    },
  };
}

const UNTUNED = {
  num_hidden_layers: 5,
  hidden_size: 160,
  intermediate_size: 448,
  num_attention_heads: 5,
  num_key_value_heads: 1,
  head_dim: 32,
  n_examples: 14,
};

export const INTERVENTIONS: Benchmark[] = [
  intervening("cache", "cached pass, the recipe's model, 64 prompts", 64),
  intervening("cache", "cached pass, 5/160/448, 24 prompts", 24, UNTUNED),
  intervening("patch", "patching sweep, the recipe's model, 64 pairs", 64),
  intervening("patch", "patching sweep, 5/160/448, 12 pairs", 12, UNTUNED),
  intervening("patch", "patching sweep, every token after a changed edge, 8 pairs", 8, undefined, {
    change: "edge",
    tokens: "all",
  }),
];
