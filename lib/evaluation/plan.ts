/** What to evaluate: the options, and the conditions that they expand to. */
import { z } from "zod";
import { combinations, largest, listOf, range } from "../base/collections";
import { check, LabError, quote } from "../base/errors";
import type { Args } from "../config/args";
import { choice, flag, nonNegative, whole, wholeOrList } from "../config/fields";
import { hasMarkers } from "../config/tokens";
import { DROP_ORDERS, type DropOrder } from "../prompts/transformations";

export const MODES = ["free", "think", "answer"] as const;
export type Mode = (typeof MODES)[number];

const SIZES = ["n_inputs", "n_parents", "chain_length", "n_examples"] as const;

function oneOrMore<T>(item: z.ZodType<T, T>): z.ZodType<T[], T | T[]> {
  return z.preprocess(
    (value) => listOf(value),
    z.array(item).min(1, "a non-empty list"),
  ) as z.ZodType<T[], T | T[]>;
}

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
    by_example: flag.default(false),
    bounds: flag.default(true),
  },
  "a mapping of evaluation options",
);

export type EvaluationOptions = z.input<typeof evaluationSchema>;

/** One set of prompts. */
export interface Context {
  /** The columns that tell it from the others. */
  labels: Record<string, number>;
  args: Args;
  dropped: number;
  order: DropOrder;
}

/** One way of asking for replies. */
export interface Decoding {
  mode: Mode;
  temperature: number;
  samples: number;
}

export interface Plan {
  contexts: Context[];
  decodings: Decoding[];
  bounds: boolean;
}

export function planEvaluation(trained: Args, given: EvaluationOptions): Plan {
  const options = check(evaluationSchema, given);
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

  const changed = SIZES.flatMap((name) =>
    options[name] === undefined ? [] : [[name, listOf(options[name])]],
  );
  const contexts = combinations<number>(Object.fromEntries(changed)).flatMap((sizes) => {
    const args = trained.with({ ...sizes, n_eval_tasks: options.count ?? trained.n_eval_tasks });
    return drops.map((dropped) => ({ labels: { ...sizes, dropped }, args, dropped, order }));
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
