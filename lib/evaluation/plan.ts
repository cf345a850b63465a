/** What to evaluate: the options, and the conditions that they expand to. */
import { z } from "zod";
import { combinations, largest, listOf, range } from "../base/collections";
import { check, LabError, quote } from "../base/errors";
import type { Cell, Row } from "../base/rows";
import type { Args } from "../config/args";
import { choice, flag, nonNegative, oneOrMore, whole, wholeOrList } from "../config/fields";
import { hasMarkers } from "../config/tokens";
import type { Unseen } from "../generators/structure";
import { DROP_ORDERS, type DropOrder } from "../prompts/transformations";

export const MODES = ["free", "think", "answer"] as const;
export type Mode = (typeof MODES)[number];

const FAMILIARITY = ["seen", "unseen"] as const;
export const SIZES = ["n_inputs", "n_parents", "chain_length", "n_examples"] as const;

/** Each value in a list is a condition of its own, and gets its own row. */
export const evaluationSchema = z.strictObject(
  {
    modes: oneOrMore(choice(MODES)).default(["free"]),
    dropped: wholeOrList(0, 4095).default(0),
    drop_order: choice(DROP_ORDERS).default("random"),
    count: whole(1, 1e7).optional(),
    temperature: oneOrMore(nonNegative).optional(),
    samples: wholeOrList(1, 1024).default(1),
    n_inputs: wholeOrList(1, 256).optional(),
    n_parents: wholeOrList(1, 256).optional(),
    chain_length: wholeOrList(1, 256).optional(),
    n_examples: wholeOrList(1, 4096).optional(),
    processors: oneOrMore(choice(FAMILIARITY)).optional(),
    dags: oneOrMore(choice(FAMILIARITY)).optional(),
    by_example: flag.default(false),
    bounds: flag.default(true),
  },
  "a mapping of evaluation options",
);

export type EvaluationOptions = z.input<typeof evaluationSchema>;

/** One set of prompts. */
export interface Context {
  args: Args;
  dropped: number;
  order: DropOrder;
  unseen?: Unseen;
}

/** One way of asking for replies. */
export interface Decoding {
  mode: Mode;
  temperature: number;
  samples: number;
}

export interface Plan {
  /** `labels` are the columns that tell a context from the others. */
  contexts: (Context & { labels: Row })[];
  decodings: Decoding[];
  bounds: boolean;
}

export function planEvaluation(trained: Args, given: EvaluationOptions): Plan {
  const options = check(evaluationSchema, given, "option");
  const { modes, drop_order: order } = options;
  const drops = listOf(options.dropped);
  if (!hasMarkers(trained) && (modes.some((mode) => mode !== "free") || drops.some(Boolean))) {
    throw new LabError(
      `Forced modes and dropped chains need special tokens; prompt_strategy is ${quote(trained.prompt_strategy)}.`,
    );
  }
  if (options.by_example) {
    options.n_examples = range(largest(options.n_examples ?? trained.n_examples)).map((i) => i + 1);
  }

  const varied = (names: readonly ((typeof SIZES)[number] | "processors" | "dags")[]): Row[] =>
    combinations(
      Object.fromEntries(
        names.flatMap((name) =>
          options[name] === undefined ? [] : [[name, listOf<Cell>(options[name])]],
        ),
      ),
    );
  const contexts = varied(SIZES).flatMap((sizes) => {
    const n_eval_tasks = options.count ?? trained.n_eval_tasks;
    const args = trained.variant({
      ...sizes,
      n_eval_tasks,
      curriculum: [],
      prompt_strategy: trained.prompt_strategy,
    });
    // A short context has fewer chains to drop, and its row says so.
    const levels = new Set(drops.map((count) => Math.min(count, largest(args.n_examples) - 1)));
    return varied(["processors", "dags"]).flatMap((novelty) => {
      const unseen = {
        processors: novelty.processors === "unseen",
        dags: novelty.dags === "unseen",
      };
      checkUnseen(args, unseen);
      return [...levels].map((dropped) => ({
        labels: { ...sizes, ...novelty, dropped },
        args,
        dropped,
        order,
        unseen,
      }));
    });
  });
  const demonstrations = largest(options.n_examples ?? trained.n_examples) - 1;
  if (Math.max(...drops) > demonstrations) {
    throw new LabError(
      `dropped is ${Math.max(...drops)}; it must be at most ${demonstrations}, the number of demonstrations.`,
    );
  }

  const temperatures = options.temperature ?? [trained.temperature];
  const decodings = modes.flatMap((mode) =>
    temperatures.flatMap((temperature) =>
      listOf(options.samples).map((samples) => ({ mode, temperature, samples })),
    ),
  );
  if (temperatures.every((value) => value === 0) && decodings.some(({ samples }) => samples > 1)) {
    throw new LabError(
      "samples above 1 need a temperature above 0: greedy replies are all the same.",
    );
  }
  return { contexts, decodings, bounds: options.bounds };
}

function checkUnseen(args: Args, { processors, dags }: Unseen): void {
  if (processors && args.task === "words")
    throw new LabError('processors is "unseen", but the word task has no processors.');
  if (dags && !args.ablation_fixed_dag && args.held_out_dags === 0)
    throw new LabError(
      'dags is "unseen", but training could draw every DAG. Train with held_out_dags or ablation_fixed_dag.',
    );
}
