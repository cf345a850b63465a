/** The benchmark's rows on a real language model, which they download. */
import { Args, fetchModel, type Settings } from "cot-icl-lab";
import { range } from "../dist/base/collections.js";
import { THREADS } from "../dist/engine/environment.js";
import { evaluationSetOf } from "../dist/evaluation/evaluate.js";
import { planEvaluation } from "../dist/evaluation/plan.js";
import { sourceOf } from "../dist/huggingface/hub.js";
import { itemsOf } from "../dist/training/items.js";
import { batchAt } from "../dist/training/loop.js";
import { contest } from "./contest.ts";
import { training, type Benchmark } from "./jobs.ts";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const ROUNDS = 3;

/** The papers' word task, with few examples. */
async function words(changes: Settings): Promise<Args> {
  const pretrained_model = await fetchModel(MODEL);
  return new Args({
    task: "words",
    pretrained_model,
    n_examples: 4,
    cot_example_prob: 0.5,
    ...changes,
  });
}

function fineTuning(how: string, changes: Settings): Benchmark {
  const shape = `SmolLM2-135M on words, ${how}`;
  return {
    name: `step ${shape}`,
    async run(full) {
      const args = await words({ batch_size: 4, ...changes });
      const batch = batchAt(itemsOf({ args, source: sourceOf(args) }, "train"), 1);
      return training(shape, args, [batch], ROUNDS).run(full);
    },
  };
}

function evaluating(name: string, count: number): Benchmark {
  return {
    name,
    async run() {
      const args = await words({ max_pred_tokens: 32 });
      const options = { dropped: [0, 3], count };
      const exams = planEvaluation(args, options).contexts.map((context) =>
        evaluationSetOf(context, sourceOf(args)),
      );
      const job = {
        kind: "evaluate_words",
        settings: args.given(),
        ...options,
        // The peer is handed its prompts' ids; we make ours on the clock.
        levels: exams.map((set) => range(count).map((index) => set.problem(index).prompt.ids)),
        forced: Object.values(exams[0].openings).map(({ ids }) => ids),
      };
      const [ours, peer] = await contest(
        (["ours", "peer"] as const).map((who) => ({ who, job, units: 1 })),
        THREADS,
        ROUNDS,
      );
      return [{ name, ours, peer, note: `${ours.check} and ${peer.check} characters written` }];
    },
  };
}

export const PRETRAINED_BENCHMARKS: Benchmark[] = [
  fineTuning("in full", {}),
  fineTuning("LoRA", { lora_rank: 16 }),
  evaluating("evaluate SmolLM2-135M, 6 prompts, 3 modes, 2 levels", 6),
];
