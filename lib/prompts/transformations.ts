import { range } from "../base/collections";
import { LabError, quote, unknownChoice } from "../base/errors";
import { IGNORED_LABEL, type SpecialTokens } from "../config/tokens";
import { Random } from "../generators/random";
import { itemOf, type Item } from "./item";

export const DROP_ORDERS = ["random", "first", "last"] as const;
export type DropOrder = (typeof DROP_ORDERS)[number];

export interface Drop {
  /** How many of the demonstrations that show a chain lose it; all of them if there are fewer. */
  count: number;
  order?: DropOrder;
  /** The stream for a random order. */
  random?: Random;
}

/** Removes the think spans of some demonstrations. The query keeps its own. */
export function dropChains(item: Item, tokens: SpecialTokens, drop: Drop): Item {
  const context = item.cot_eval.input_ids;
  const starts = range(context.length).filter((i) => context[i] === tokens.think_start);
  const dropped = chooseSpans(starts.length, drop);
  const isKept = item.input_ids.map(() => true);
  for (const span of dropped) {
    isKept.fill(false, starts[span], context.indexOf(tokens.think_end, starts[span]) + 1);
  }
  const kept = (values: number[]): number[] => values.filter((_, i) => isKept[i]);
  return itemOf(kept(item.input_ids), kept(item.labels), item.cot_eval.last_example_cot, {
    adj_list: item.adj_list,
    num_cot_examples: item.num_cot_examples - dropped.length,
    num_standard_examples: item.num_standard_examples + dropped.length,
  });
}

/** Which demonstrations still show their chains after a drop. */
export function shownAfter(shows: boolean[], drop: Drop): boolean[] {
  const shown = range(shows.length).filter((i) => shows[i]);
  const dropped = new Set(chooseSpans(shown.length, drop).map((span) => shown[span]));
  return shows.map((isShown, i) => isShown && !dropped.has(i));
}

/** Which of `total` think spans a drop removes. */
function chooseSpans(
  total: number,
  { count, order = "random", random = new Random("drop") }: Drop,
): number[] {
  if (!Number.isInteger(count) || count < 0) {
    throw new LabError(`count is ${quote(count)}; it must be a whole number, 0 or more.`);
  }
  if (!DROP_ORDERS.includes(order)) throw new LabError(unknownChoice("order", order, DROP_ORDERS));
  const size = Math.min(count, total);
  if (order === "random") return random.sample(total, size);
  return range(size).map((i) => (order === "first" ? i : total - 1 - i));
}

/** Moves every token id by `offset`, into the vocabulary of a pretrained model. */
export function offsetTokens(item: Item, offset: number): Item {
  const moved = (ids: number[]): number[] =>
    ids.map((id) => (id === IGNORED_LABEL ? id : id + offset));
  return itemOf(
    moved(item.input_ids),
    moved(item.labels),
    moved(item.cot_eval.last_example_cot),
    item,
  );
}
