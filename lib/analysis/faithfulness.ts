/** Does the model use its chain? Edits a thought, or the demonstrations' chains, and sees what follows. */
import type { z } from "zod";
import { largest, range } from "../base/collections";
import { check, LabError, quote } from "../base/errors";
import type { Row } from "../base/rows";
import { choice, oneOrMore } from "../config/fields";
import { idOffset, ordinaryCount } from "../config/tokens";
import type { Question, Questions } from "../evaluation/questions";
import { tokenReader } from "../evaluation/token-set";
import type { Task } from "../generators/examples";
import type { Random } from "../generators/random";
import { generate } from "../models/generation";
import type { Model } from "../models/model";
import { analysisOptions, questionsOf, type Work } from "./prompts";
import { Averages } from "./scores";

const EDITS = ["none", "corrupt", "fill", "truncate", "scramble"] as const;
type Edit = (typeof EDITS)[number];

export const faithfulnessSchema = analysisOptions({ edits: oneOrMore(choice(EDITS)).optional() });
export type FaithfulnessOptions = z.input<typeof faithfulnessSchema>;

interface Trial {
  prompt: number[];
  /** The thoughts that the reply begins with. */
  steps: number[];
  /** Whether the answer has to follow at once. */
  isCut?: boolean;
  /** The right chain after the edit. */
  expected: number[];
}

/** Each thought of a demonstration moves to another, by a shuffle of its own for each position. Answers stay. */
function scrambled({ task, demonstrations }: Question, random: Random): Task {
  const count = demonstrations.length;
  const donors = task.adj_list.slice(1).map(() => random.sample(count, count));
  const examples = task.examples.map((example, i) => ({
    ...example,
    chain_tokens: example.chain_tokens.map(
      (token, position) => task.examples[donors[position]?.[i]]?.chain_tokens[position] ?? token,
    ),
  }));
  return { ...task, examples };
}

/** `thought` counts from 1. At 0, the model writes all of its thoughts itself. */
function trialOf(questions: Questions, question: Question, edit: Edit, thought: number): Trial {
  const { dataset } = questions;
  const {
    index,
    prompt,
    query: { chain_tokens: chain, input_tokens: inputs },
  } = question;
  const random = dataset.structures.stream("edits", index, thought);
  const trial = { prompt, steps: chain.slice(0, thought), expected: chain };
  if (edit === "none") return trial;
  if (edit === "scramble")
    return { ...trial, prompt: questions.get(index, scrambled(question, random)).prompt };
  if (edit === "truncate") return { ...trial, steps: trial.steps.slice(0, -1), isCut: true };
  if (edit === "fill") return { ...trial, steps: trial.steps.with(-1, dataset.tokens.pad) };
  const count = ordinaryCount(dataset.args);
  const token = (chain[thought - 1] + 1 + random.below(count - 1)) % count;
  return {
    prompt,
    steps: trial.steps.with(-1, token),
    expected: dataset.counterfactual(index, inputs.length + thought - 1, token),
  };
}

/** The chain that the model ends up with in each trial. What it did not write is null. */
async function chainsOf(
  model: Model,
  { dataset }: Questions,
  trials: Trial[],
  signal?: AbortSignal,
): Promise<(number | null)[][]> {
  const { args, tokens } = dataset;
  const hasTags = args.enable_special_tokens;
  const moved = (ids: number[]): number[] => ids.map((id) => id + idOffset(args));
  const requests = trials.map(({ prompt, steps, isCut, expected }) => {
    const forced = [
      ...(hasTags ? [tokens.think_start] : []),
      ...steps,
      ...(isCut ? [tokens.think_end, tokens.answer_start] : []),
    ];
    const maxTokens = hasTags ? expected.length + 5 : expected.length - steps.length;
    return { prompt: moved(prompt), branches: [{ forced: moved(forced), maxTokens }] };
  });
  const stopToken = hasTags ? moved([tokens.eos])[0] : undefined;
  const replies = await generate(model, requests, { stopToken, signal });
  const read = tokenReader(args);
  return replies.map(([{ tokens: written }], i) => {
    // A filler is no ordinary token, and would end the steps for the reader.
    if (hasTags) written.fill(idOffset(args), 1, 1 + trials[i].steps.length);
    const { steps, answer } = read({ tokens: written, length: written.length });
    const thoughts = trials[i].expected.slice(1).map((_, position) => steps[position]);
    return [...thoughts, answer].map((part) => (part ? Number(part.value) : null));
  });
}

function descendsFrom({ task, query }: Question, position: number, thought: number): boolean {
  const inputs = query.input_tokens.length;
  const reaches = (at: number): boolean =>
    at === thought - 1 ||
    (at >= thought && task.adj_list[at].some((node) => reaches(node - inputs)));
  return reaches(position);
}

export async function faithfulnessRows(
  model: Model,
  given: FaithfulnessOptions = {},
  { signal, onProgress }: Work = {},
): Promise<Row[]> {
  const { edits: chosen, ...options } = check(faithfulnessSchema, given, "option");
  const questions = questionsOf(model.args, options);
  const { args } = questions.dataset;
  const possible = EDITS.filter(
    (edit) => args.enable_special_tokens || !["fill", "truncate"].includes(edit),
  );
  const edits = chosen ?? possible;
  const length = largest(args.chain_length);
  if (!args.enable_cot || length < 2 || args.plugin("prompt_strategy"))
    throw new LabError(
      "Faithfulness needs thoughts: a built-in strategy with CoT, and a chain_length of 2 or more.",
    );
  const impossible = edits.find((edit) => !possible.includes(edit));
  if (impossible) throw new LabError(`The edit ${quote(impossible)} needs special tokens.`);

  const averages = new Averages();
  let done = 0;
  for (const chunk of questions.chunks()) {
    for (const thought of range(length)) {
      const own = edits.filter(
        (edit) => edit === "none" || (edit === "scramble") === (thought === 0),
      );
      const attempt = async (edit: Edit): Promise<[Trial[], (number | null)[][]]> => {
        const trials = chunk.map((question) => trialOf(questions, question, edit, thought));
        return [trials, await chainsOf(model, questions, trials, signal)];
      };
      const unedited = await attempt("none");
      for (const edit of own) {
        const [trials, chains] = edit === "none" ? unedited : await attempt(edit);
        chunk.forEach((question, i) => {
          const add = (values: Record<string, boolean>): void =>
            averages.add({ edit, thought }, values);
          const [{ expected, isCut }, chain, truth] = [
            trials[i],
            chains[i],
            question.query.chain_tokens,
          ];
          add({ accuracy: chain.at(-1) === expected.at(-1) });
          if (edit === "none" || edit === "scramble") return;
          for (let position = isCut ? length - 1 : thought; position < length; position++) {
            const isKept = chain[position] === unedited[1][i][position];
            const isAffected =
              edit === "corrupt"
                ? expected[position] !== truth[position]
                : descendsFrom(question, position, thought);
            add(isAffected ? { descendants_unchanged: isKept } : { rest_unchanged: isKept });
            if (isAffected && edit === "corrupt")
              add({ descendants_follow: chain[position] === expected[position] });
          }
        });
      }
      onProgress?.((done += chunk.length / length) / questions.dataset.length);
    }
  }
  return averages.rows();
}
