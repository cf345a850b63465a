/** How few tokens a language model attends to while it writes an answer. */
import { mean, sum } from "simple-statistics";
import { range } from "../base/collections";
import { LabError } from "../base/errors";
import type { Row } from "../base/rows";
import { IGNORED_LABEL } from "../config/tokens";
import { attentionWeights, type HeadAttention } from "../models/attention-weights";
import type { Model } from "../models/model";
import type { ChatMessage } from "../prompts/word-dataset";
import { chatOf } from "../training/items";
import { meanOverHeads } from "./attention";

export const WORKED_ANSWER: ChatMessage[] = [
  { role: "system", content: "Show your work." },
  { role: "user", content: "Ana has 3 bags of 4 pears and eats 5. How many are left?" },
  { role: "assistant", content: "She has 3 * 4 = 12 pears. Then 12 - 5 = 7. So 7 are left." },
];

const MASS = 0.9;
/** Smaller weights get no row in a map. */
const FAINTEST = 0.01;

/** Each head's attention from the positions that predict the assistant's tokens. */
function replyAttention(
  model: Model,
  messages: ChatMessage[],
): { ids: number[]; heads: HeadAttention[] } {
  if (!messages.some(({ role }) => role === "assistant"))
    throw new LabError("The messages hold no reply of the assistant.");
  const { input_ids: ids, labels } = chatOf(model).labelled(messages);
  const predicting = range(ids.length - 1).filter((at) => labels[at + 1] !== IGNORED_LABEL);
  return { ids, heads: attentionWeights(model, [ids], [predicting])[0] };
}

/** Heads park spare attention on the first token. Counting that would make any model look sparse. */
function pastFirst(weights: ArrayLike<number>): number[] {
  const rest = Array.from(weights).slice(1);
  const total = sum(rest);
  return rest.map((weight) => weight / total);
}

function shareAttended({ weights }: HeadAttention): number {
  const shares = pastFirst(weights).sort((a, b) => b - a);
  let held = 0;
  return (shares.findIndex((share) => (held += share) >= MASS) + 1) / shares.length;
}

/** By layer: the share of visible tokens that hold 90% of a head's attention, as a mean over heads and positions. */
export function sparsityRows(model: Model, messages = WORKED_ANSWER): Row[] {
  const { heads } = replyAttention(model, messages);
  return range(model.shape.num_hidden_layers).map((layer) => ({
    layer: layer + 1,
    share_attended: mean(heads.filter((head) => head.layer === layer).map(shareAttended)),
  }));
}

/** Attention averaged over layers and heads: a row for each written token and each token that it attends to. */
export function replyAttentionRows(model: Model, messages = WORKED_ANSWER): Row[] {
  const { ids, heads } = replyAttention(model, messages);
  const spelled = ids.map((id) => chatOf(model).decode([id]));
  return [...new Set(heads.map(({ position }) => position))].flatMap((position) => {
    const own = heads.filter((head) => head.position === position);
    return pastFirst(meanOverHeads(own, range(position + 1)))
      .map((weight, i) => ({
        query: position,
        writes: spelled[position + 1],
        key: i + 1,
        reads: spelled[i + 1],
        weight,
      }))
      .filter(({ weight }) => weight >= FAINTEST);
  });
}
