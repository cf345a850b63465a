/** Pairs of prompts that differ in one parent of a chain token, and so in its true value. */
import { range } from "../base/collections";
import { LabError } from "../base/errors";
import { idOffset, ordinaryCount } from "../config/tokens";
import type { Question, Questions } from "../evaluation/questions";
import { nodeName } from "../generators/dag";
import type { Random } from "../generators/random";
import type { TokenizedDataset } from "../prompts/tokenized-dataset";
import { locate, locatedPrompts, targetsOf, type LocatedPrompt, type Target } from "./prompts";

export const CHANGES = ["token", "edge"] as const;
const TRIES = 32;

export interface PromptPair {
  index: number;
  /** The clean prompt, in the model's ids, up to the place that predicts the chain token. */
  ids: number[];
  corrupted: number[];
  answer: number;
  corrupted_answer: number;
  /** The parent that differs, such as "x2" or "y1". */
  parent: string;
  /** A name for each of the query's tokens, which are the last of `ids`. */
  names: string[];
}

type Changed = { node: number; question: Question; token: number };

/** The query shows another token at one parent, and nothing else changes. */
function changeToken(
  questions: Questions,
  prompt: LocatedPrompt,
  target: Target,
  random: Random,
): Changed {
  const { dataset } = questions;
  const { task, query, index } = prompt;
  const inputs = query.input_tokens.length;
  // Behind a hidden chain, any input may be what a parent is made of.
  const nodes = query.shows_chain ? target.parents : range(inputs);
  const node = nodes[random.below(nodes.length)];
  const tokens = [...query.input_tokens, ...query.chain_tokens];
  tokens[node] = random.below(ordinaryCount(dataset.args));
  const token = query.shows_chain
    ? dataset.world.rule.token(task.processors[target.position], target.parents, tokens)
    : dataset.counterfactual(index, node, tokens[node])[target.position];
  const edited = { input_tokens: tokens.slice(0, inputs), chain_tokens: tokens.slice(inputs) };
  return {
    node,
    token,
    question: questions.get(index, { ...task, examples: task.examples.with(-1, edited) }),
  };
}

/** The DAG names another node in place of one parent, and every example follows it. */
function changeEdge(
  questions: Questions,
  { task, query, index }: LocatedPrompt,
  { position, parents }: Target,
  random: Random,
): Changed | undefined {
  const others = range(query.input_tokens.length + position).filter(
    (node) => !parents.includes(node),
  );
  if (others.length === 0) return undefined;
  const slot = random.below(parents.length);
  const adj_list = task.adj_list.with(
    position,
    parents.with(slot, others[random.below(others.length)]),
  );
  const examples = task.examples.map(({ input_tokens }) => ({
    input_tokens,
    chain_tokens: questions.dataset.world.rule.chain(input_tokens, adj_list, task.processors),
  }));
  const question = questions.get(index, { ...task, adj_list, examples });
  return { node: parents[slot], question, token: question.query.chain_tokens[position] };
}

function queryNames(
  { args, tokens }: TokenizedDataset,
  prompt: LocatedPrompt,
  end: number,
): string[] {
  const places = prompt.places[prompt.places.length - 1];
  const markers = new Map(Object.entries(tokens).map(([name, id]) => [id + idOffset(args), name]));
  return range(end)
    .slice(places[0])
    .map((at) =>
      places.includes(at)
        ? nodeName(places.indexOf(at), prompt.query.input_tokens.length)
        : markers.get(prompt.ids[at])!,
    );
}

/** `position` counts from 1, and is by default the answer's. A prompt whose token no change moves is left out. */
export function pairsOf(
  questions: Questions,
  change: (typeof CHANGES)[number],
  position?: number,
): PromptPair[] {
  const { dataset } = questions;
  const pairs = locatedPrompts(questions).flatMap((prompt): PromptPair[] => {
    const targets = targetsOf(prompt);
    const target =
      position === undefined
        ? targets.at(-1)
        : targets.find((each) => each.position === position - 1);
    if (!target) return [];
    const random = dataset.structures.stream("edits", prompt.index);
    for (let tries = 0; tries < TRIES; tries++) {
      const changed = (change === "token" ? changeToken : changeEdge)(
        questions,
        prompt,
        target,
        random,
      );
      const other = changed && changed.token + idOffset(dataset.args);
      if (!changed || other === target.token) continue;
      return [
        {
          index: prompt.index,
          ids: prompt.ids.slice(0, target.at + 1),
          corrupted: locate(questions, changed.question).ids.slice(0, target.at + 1),
          answer: target.token,
          corrupted_answer: other!,
          parent: nodeName(changed.node, prompt.query.input_tokens.length),
          names: queryNames(dataset, prompt, target.at + 1),
        },
      ];
    }
    return [];
  });
  if (pairs.length > 0) return pairs;
  throw new LabError(
    `No prompt shows ${position ? `chain position ${position}` : "an answer"} that another ${change} would change.`,
  );
}
