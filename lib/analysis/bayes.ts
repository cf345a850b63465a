/** The Bayes posterior of each chain token of a prompt, and how far a model is from it. */
import { sum } from "simple-statistics";
import { z } from "zod";
import { check, LabError } from "../base/errors";
import type { Row } from "../base/rows";
import { Args } from "../config/args";
import type { Settings } from "../config/schema";
import { idOffset } from "../config/tokens";
import { planEvaluation } from "../evaluation/plan";
import { BayesPredictor, NoCeiling } from "../evaluation/posterior";
import { Questions } from "../evaluation/questions";
import type { Model } from "../models/model";
import { nextToken } from "../models/replies";
import {
  inBatches,
  locate,
  locatedPrompts,
  PROMPT_OPTIONS,
  type LocatedPrompt,
  type Work,
} from "./prompts";
import { Averages } from "./scores";

export const divergenceSchema = z.strictObject(
  { count: PROMPT_OPTIONS.count, dropped: PROMPT_OPTIONS.dropped },
  "a mapping of options",
);
export type DivergenceOptions = z.input<typeof divergenceSchema>;

interface Belief {
  example: number;
  position: number;
  /** The place of the token in the prompt. */
  at: number;
  posterior: Map<number, number>;
}

/** For every chain token that the prompt shows, given all before it and that a chain token comes next. */
function beliefsOf(
  predictor: BayesPredictor,
  args: Args,
  { demonstrations, query, places }: LocatedPrompt,
): Belief[] {
  const examples = [...demonstrations, query];
  return examples.flatMap(({ input_tokens: inputs, chain_tokens: chain, shows_chain }, example) =>
    chain.flatMap((_, position) => {
      const at = places[example][inputs.length + position];
      if (at === undefined) return [];
      // The markers say whether the next token is the answer.
      const isAnswer = position === chain.length - 1;
      const known = shows_chain && {
        steps: chain.slice(0, position),
        allowsLength: (length: number) =>
          !args.enable_special_tokens || isAnswer === (length === position + 1),
      };
      const posterior = predictor.posterior({
        demonstrations: examples.slice(0, example),
        inputs,
        ...known,
      });
      return { example: example + 1, position: position + 1, at, posterior };
    }),
  );
}

function withPredictor<T>(questions: Questions, use: (predictor: BayesPredictor) => T): T {
  try {
    return use(new BayesPredictor(questions.dataset));
  } catch (error) {
    if (error instanceof NoCeiling)
      throw new LabError(`There is no exact posterior: ${error.message}.`);
    throw error;
  }
}

export function posteriorRows(settings: Args | Settings, index: number, dropped = 0): Row[] {
  const questions = new Questions(planEvaluation(new Args(settings), { dropped }).contexts[0]);
  const prompt = locate(questions, questions.get(index));
  const { args } = questions.dataset;
  return withPredictor(questions, (predictor) => beliefsOf(predictor, args, prompt)).flatMap(
    ({ example, position, at, posterior }) =>
      [...posterior].map(([token, probability]) => ({
        example,
        position,
        token,
        probability,
        is_true: token + idOffset(args) === prompt.ids[at],
      })),
  );
}

export async function divergenceRows(
  model: Model,
  options: DivergenceOptions = {},
  work: Work = {},
): Promise<Row[]> {
  const questions = new Questions(
    planEvaluation(model.args, check(divergenceSchema, options, "option")).contexts[0],
  );
  const offset = idOffset(model.args);
  const averages = new Averages();
  await inBatches(model, locatedPrompts(questions), work, (batch) => {
    const beliefs = withPredictor(questions, (predictor) =>
      batch.map((prompt) => beliefsOf(predictor, model.args, prompt)),
    );
    const wanted = beliefs.map((own) => own.map(({ at }) => at - 1));
    const logits = model.inspector.logitsAt(
      batch.map(({ ids }) => ids),
      { wanted },
    );
    logits.forEach((own, row) =>
      own.forEach((each, i) => {
        const { example, position, posterior } = beliefs[row][i];
        const shares = [...posterior.values()];
        const { losses } = nextToken(
          each,
          [...posterior.keys()].map((token) => token + offset),
        );
        const entropy = sum(shares.map((share) => -share * Math.log(share)));
        const crossEntropy = sum(shares.map((share, j) => share * losses[j]));
        averages.add({ example, position }, { kl: crossEntropy - entropy, entropy });
      }),
    );
  });
  return averages.rows();
}
