/** The benchmark's rows. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Args, Random, specialTokens, TokenizedDataset, type Settings } from "cot-icl-lab";
import { range } from "../dist/base/collections.js";
import { THREADS } from "../dist/engine/environment.js";
import { hasBfloat16 } from "../dist/engine/processor.js";
import { Questions } from "../dist/evaluation/questions.js";
import { answerOf } from "../dist/generators/examples.js";
import type { Labelled } from "../dist/models/batches.js";
import { laptop } from "../dist/papers/cards/scales.js";
import { findCard } from "../dist/papers/find-card.js";
import { expandCard } from "../dist/sweeps/card.js";
import { shippedModel } from "../dist/sweeps/recorded.js";
import { batchAt } from "../dist/training/loop.js";
import { contest, measured, Side, type Entrant, type Measured } from "./contest.ts";
import { ROOT } from "./peer-environment.ts";

export interface Outcome {
  name: string;
  ours: Measured;
  peer: Measured;
  note?: string;
}

export interface Benchmark {
  name: string;
  /** `full` adds what takes minutes: the peer's compiler, and the sweep. */
  run(full: boolean): Promise<Outcome[]>;
}

const ROUNDS = 5;
/** Without it bfloat16 is emulated, several times slower than float32, on both sides. */
const HAS_BFLOAT16 = hasBfloat16();

const recipeJobs = expandCard(findCard("recipe"));
const recipeJob = recipeJobs.find((job) => existsSync(shippedModel(job)))!;

export const RECIPE_MODEL = shippedModel(recipeJob);

function fastest(candidates: [string, Measured][]): [string, Measured] {
  return candidates.reduce((best, each) => (each[1].ms < best[1].ms ? each : best));
}

export function training(
  shape: string,
  args: Args,
  batches: Labelled[][],
  rounds = ROUNDS,
  threads = THREADS,
): Benchmark {
  const entrant = (who: Entrant["who"], variant: string): Entrant => {
    const settings = { ...args, precision: variant === "bfloat16" ? variant : "float32" };
    return { who, job: { kind: "train", settings, batches, variant }, units: batches.length };
  };
  return {
    name: `step ${shape}`,
    async run(full) {
      const ourVariants = ["float32", ...(full && HAS_BFLOAT16 ? ["bfloat16"] : [])];
      const peerVariants = [
        "eager",
        ...(full && HAS_BFLOAT16 ? ["autocast"] : []),
        ...(full ? ["compiled"] : []),
      ];
      const results = await contest(
        [
          ...ourVariants.map((v) => entrant("ours", v)),
          ...peerVariants.map((v) => entrant("peer", v)),
        ],
        threads,
        rounds,
      );
      const [ours, peers] = [ourVariants, peerVariants].map((names) =>
        names.map((name): [string, Measured] => [name, results.shift()!]),
      );
      const plain = { name: `step ${shape}, float32`, ours: ours[0][1], peer: peers[0][1] };
      if (!full) return [plain];
      const [[ourName, ourBest], [peerName, peerBest]] = [fastest(ours), fastest(peers)];
      return [
        plain,
        {
          name: `step ${shape}, fastest`,
          ours: ourBest,
          peer: peerBest,
          note: `${ourName} against ${peerName}`,
        },
      ];
    },
  };
}

/** Random tokens, a third of them labelled. */
function synthetic(
  [layers, hidden, inner, vocabulary, size, length]: number[],
  [heads, keyHeads]: number[],
  steps: number,
): Benchmark {
  const args = new Args({
    num_hidden_layers: layers,
    hidden_size: hidden,
    intermediate_size: inner,
    vocab_size: vocabulary,
    num_attention_heads: heads,
    num_key_value_heads: keyHeads,
    batch_size: size,
  });
  const random = new Random("inputs");
  const item = (): Labelled => {
    const ids = range(length).map(() => random.below(vocabulary));
    return { input_ids: ids, labels: ids.map((id, at) => (at % 6 < 4 ? -100 : id)) };
  };
  return training(
    `${layers}/${hidden}/${inner} V${vocabulary} ${size}x${length}`,
    args,
    range(steps).map(() => range(size).map(item)),
  );
}

/** The shapes that the recorded runs spend their time in, on their real prompts. A sweep gives a run one core. */
function recording(shape: string, settings: Settings): Benchmark[] {
  const args = new Args({ num_hidden_layers: 3, hidden_size: 64, batch_size: 16, ...settings });
  const dataset = new TokenizedDataset(args);
  const batches = range(20).map((step) => batchAt(dataset, step + 1));
  return [...new Set([1, THREADS])].map((threads) =>
    training(`${shape}, ${threads} core${threads > 1 ? "s" : ""}`, args, batches, ROUNDS, threads),
  );
}

function generating(name: string, changes: Settings): Benchmark {
  const settings = { ...new Args({ prompt_strategy: "cot", ...changes }) };
  const entrant = (who: Entrant["who"], count: number): Entrant => ({
    who,
    job: { kind: "generate", settings, count },
    units: count,
  });
  return {
    name,
    async run() {
      const [ours, peer] = await contest([entrant("ours", 3000), entrant("peer", 100)], 1, ROUNDS);
      return [{ name, ours, peer }];
    },
  };
}

/** The same through `cot-icl generate`, with its start-up and its JSON. */
function generatingByCommand(name: string, count: number): Benchmark {
  return {
    name,
    async run() {
      const args = new Args({ prompt_strategy: "cot", n_tasks: count });
      const folder = mkdtempSync(join(tmpdir(), "cot-icl-bench-"));
      const config = join(folder, "config.json");
      writeFileSync(config, JSON.stringify(args.given()));
      const times: number[] = [];
      while (times.length < ROUNDS)
        times.push((await timed(async () => cotIcl("generate", config))).ms / count);
      rmSync(folder, { recursive: true });
      const job = { kind: "generate", settings: { ...args }, count: 100 };
      const [peer] = await contest([{ who: "peer", job, units: 100 }], 1, ROUNDS);
      return [{ name, ours: measured(times), peer }];
    },
  };
}

function cotIcl(...args: string[]): void {
  execFileSync(join(ROOT, "bin", "cot-icl"), args, { stdio: "ignore" });
}

function evaluating(name: string, count: number, changes: Settings = {}): Benchmark {
  return {
    name,
    async run() {
      const args = recipeJob.args.with({ ...changes, n_eval_tasks: count });
      const tokens = specialTokens(args.vocab_size);
      const dropped = range(5).map((level) =>
        Math.round((level * (Number(args.n_examples) - 1)) / 4),
      );
      // The peer is handed its prompts; we make ours on the clock.
      const levels = dropped.map((dropped) =>
        [...new Questions({ args, dropped, order: "random" }).chunks()]
          .flat()
          .map(({ prompt, query }) => ({
            prompt,
            ending: [tokens.answer_start, answerOf(query), tokens.answer_end, tokens.eos],
          })),
      );
      const forced = [[], [tokens.think_start], [tokens.answer_start]];
      const job = {
        kind: "evaluate",
        folder: RECIPE_MODEL,
        changes,
        dropped,
        count,
        levels,
        forced,
        max_tokens: args.max_pred_tokens,
      };
      const [ours, peer] = await contest(
        [
          { who: "ours", job, units: 1 },
          { who: "peer", job, units: 1 },
        ],
        THREADS,
        3,
      );
      return [{ name, ours, peer, note: `${ours.check} and ${peer.check} of ${15 * count} right` }];
    },
  };
}

async function timed(work: () => Promise<unknown>): Promise<Measured> {
  const start = performance.now();
  await work();
  return measured([performance.now() - start]);
}

function sweeping(name: string): Benchmark {
  return {
    name,
    async run(full) {
      if (!full) return [];
      const args = new Args({
        ...laptop(1000, { optimizer: "adamw", max_grad_norm: null, prompt_strategy: "cot" }),
        ...{ vocab_size: 16, n_dims: 4, n_inputs: 3, n_parents: 1, chain_length: 3, n_examples: 8 },
        ...{ num_unique_H: 1, seed: 1, log_every_n_steps: 250, eval_every_n_steps: 250 },
      });
      const folder = mkdtempSync(join(tmpdir(), "cot-icl-bench-"));
      const card = join(folder, "card.json");
      writeFileSync(
        card,
        JSON.stringify({ settings: { ...args.given(), seed: undefined }, seeds: range(8) }),
      );
      const ours = await timed(async () => cotIcl("sweep", card, "--store", folder));
      rmSync(folder, { recursive: true });

      let left = 8;
      const core = async (): Promise<void> => {
        const side = new Side("peer", { kind: "run", settings: { ...args } }, 1);
        while (left-- > 0) await side.time();
        side.close();
      };
      return [{ name, ours, peer: await timed(() => Promise.all(range(THREADS).map(core))) }];
    },
  };
}

export const BENCHMARKS: Benchmark[] = [
  synthetic([2, 64, 256, 64, 32, 120], [4, 4], 10),
  synthetic([4, 128, 512, 1024, 32, 240], [4, 4], 1),
  synthetic([4, 256, 1024, 1024, 16, 240], [4, 4], 1),
  ...recording("paper 1's task", {
    intermediate_size: 128,
    num_attention_heads: 4,
    attention_bias: true,
    vocab_size: 64,
    n_examples: 30,
    prompt_strategy: "cot",
  }),
  ...recording("the recipe", {
    intermediate_size: 64,
    num_attention_heads: 8,
    head_dim: 16,
    vocab_size: 25,
    n_inputs: 3,
    n_parents: 1,
    chain_length: 3,
    n_examples: 8,
    num_unique_H: 1,
    cot_example_prob_recipe_info: { alpha: 2 },
  }),
  synthetic([1, 2048, 8192, 1024, 8, 240], [32, 8], 1),
  // Two shapes that nothing was tuned on.
  synthetic([3, 112, 336, 300, 20, 150], [7, 1], 3),
  synthetic([5, 224, 640, 1500, 8, 330], [7, 7], 1),
  generating("generate, defaults", {}),
  generatingByCommand("generate, defaults, by the command", 30_000),
  generating("generate, V 64", { vocab_size: 64 }),
  generating("generate, V 16384", { vocab_size: 16_384 }),
  generating("generate, V 512, d 30", { vocab_size: 512, n_dims: 30 }),
  generating("generate, V 3000, l 3, C 4, M 2", {
    vocab_size: 3000,
    H_num_layers: 3,
    chain_length: 4,
    n_parents: 2,
  }),
  // Nor on these two, or on the last two evaluations.
  generating("generate, V 2048, d 8, K 25", { vocab_size: 2048, n_dims: 8, n_examples: 25 }),
  generating("generate, V 256, d 20, l 2", { vocab_size: 256, n_dims: 20, H_num_layers: 2 }),
  evaluating("evaluate 1000 prompts, 3 modes, 5 levels", 1000),
  evaluating("evaluate 300 prompts of 20 examples", 300, { n_examples: 20 }),
  evaluating("evaluate 500 prompts of another world", 500, { world_seed: 77 }),
  sweeping("sweep of 8 runs"),
];
