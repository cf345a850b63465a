/** Packs prompts of uneven length into the padded arrays that a model reads. */
import { mapValues, range } from "../base/collections";
import type { Args } from "../config/args";
import { IGNORED_LABEL } from "../config/tokens";
import type { Device } from "../engine/backend";
import type { InputSpec } from "../engine/graph";
import type { Feed, HostArray } from "../engine/program";
import type { Size } from "../engine/sizes";

/** Later than any real position, so that causal attention never looks at padding. */
export const PADDING_POSITION = 2 ** 21;

const BATCH: Size = { step: 1 };
/** Attention cuts a prompt into up to four blocks. */
const LENGTH: Size = { step: 4 };
const QUERIES: Size = { step: 1 };

export const TOKEN_INPUTS: Record<string, InputSpec> = {
  ids: { shape: [BATCH, LENGTH], dtype: "int32" },
  positions: { shape: [BATCH, LENGTH], dtype: "float32" },
  wanted: { shape: [BATCH, QUERIES], dtype: "int32" },
};

export function floatInputs(
  shapes: Record<string, { shape: number[] }>,
): Record<string, InputSpec> {
  return mapValues(shapes, ({ shape }) => ({ shape, dtype: "float32" }));
}

export const LABELLED_INPUTS: Record<string, InputSpec> = {
  ...TOKEN_INPUTS,
  targets: { shape: [BATCH, QUERIES], dtype: "int32" },
  shares: { shape: [BATCH, QUERIES], dtype: "float32" },
};

export const EXTENSION_INPUTS: Record<string, InputSpec> = {
  ids: { shape: [BATCH, QUERIES], dtype: "int32" },
  positions: { shape: [BATCH, QUERIES], dtype: "float32" },
  wanted: TOKEN_INPUTS.wanted,
  parents: { shape: [BATCH], dtype: "int32" },
  starts: { shape: [1, BATCH, 1, 1], dtype: "float32" },
};

export interface Labelled {
  input_ids: number[];
  labels: number[];
}

/** The width that rows of at most `length` entries are padded to. */
export type Padding = (length: number, size: Size) => number;

const roundUp = (length: number, multiple: number): number =>
  multiple * Math.ceil(length / multiple);

/** Matrix products run up to a tenth faster on rows of whole cache lines, which is worth 2% of padding. */
export const SNUG: Padding = (length, { step }) =>
  [16, 8].map((line) => roundUp(length, line)).find((width) => width <= 1.02 * length) ??
  roundUp(length, step);

/** A few widths to each doubling. oneDNN compiles and keeps kernels for every width that it meets. */
export const COARSE: Padding = (length, size) => {
  const widths = size === LENGTH ? 8 : 4;
  return roundUp(length, Math.max(size.step, 2 ** Math.floor(Math.log2(length)) / widths));
};

function padded<Values extends Int32Array | Float32Array>(
  Values: new (length: number) => Values,
  rows: number[][],
  width: number,
  filler = 0,
): HostArray<Values> {
  const values = new Values(rows.length * width);
  values.fill(filler);
  rows.forEach((row, i) => values.set(row, i * width));
  return { shape: [rows.length, width], values };
}

export function longest(rows: number[][]): number {
  return rows.reduce((most, row) => Math.max(most, row.length), 1);
}

/** `wanted[i]` lists the tokens of prompt i whose logits are wanted. */
export function tokenFeed(prompts: number[][], wanted: number[][], padding = SNUG): Feed {
  const width = padding(longest(prompts), LENGTH);
  const positions = prompts.map((prompt) => range(prompt.length));
  const columns = wanted.map((row, i) => row.map((at) => i * width + at));
  return {
    ids: padded(Int32Array, prompts, width),
    positions: padded(Float32Array, positions, width, PADDING_POSITION),
    wanted: padded(Int32Array, columns, padding(longest(wanted), QUERIES)),
  };
}

/** Each row puts `tokens` at `position` of the cache's row `parent`, and wants all of their logits. */
export function extensionFeed(
  rows: { parent: number; tokens: number[]; position: number }[],
): Feed {
  const read = rows.map(({ tokens }) => tokens);
  const ids = padded(Int32Array, read, longest(read));
  const positions = rows.map(({ tokens, position }) => tokens.map((_, i) => position + i));
  return {
    ids,
    positions: padded(Float32Array, positions, ids.shape[1], PADDING_POSITION),
    wanted: { shape: ids.shape, values: ids.values.map((_, i) => i) },
    parents: { shape: [rows.length], values: Int32Array.from(rows.map(({ parent }) => parent)) },
    starts: {
      shape: [1, rows.length, 1, 1],
      values: Float32Array.from(rows.map(({ position }) => position)),
    },
  };
}

/** The positions whose next token is labelled. */
function predictingPositions({ labels }: Labelled): number[] {
  return range(labels.length - 1).filter((at) => labels[at + 1] !== IGNORED_LABEL);
}

export function labelCount(items: Labelled[]): number {
  return items.reduce((count, item) => count + predictingPositions(item).length, 0);
}

/** Each labelled token counts `share` in the loss, and padding nothing. */
export function labelledFeed(items: Labelled[], share: number, padding = SNUG): Feed {
  const wanted = items.map(predictingPositions);
  // The last token predicts nothing.
  const prompts = items.map((item) => item.input_ids.slice(0, -1));
  const tokens = tokenFeed(prompts, wanted, padding);
  const targets = wanted.map((row, i) => row.map((at) => items[i].labels[at + 1]));
  const shares = wanted.map((row) => row.map(() => share));
  return {
    ...tokens,
    targets: padded(Int32Array, targets, tokens.wanted.shape[1]),
    shares: padded(Float32Array, shares, tokens.wanted.shape[1]),
  };
}

/**
 * Splits prompts into rounds of at most `lanes` micro-batches of about `tokens` tokens, as lists of
 * indices. Prompts of like length go together, so there is little padding and lanes finish together.
 */
export function microBatches(lengths: number[], tokens: number, lanes: number): number[][][] {
  const order = range(lengths.length).sort((a, b) => lengths[b] - lengths[a]);
  const total = lengths.reduce((a, b) => a + b, 0);
  // Dealt by whole turns, so that all lanes of a round but the last get equally many.
  const turns = Math.ceil(order.length / lanes);
  return evenParts(range(turns), Math.ceil(total / (tokens * lanes))).map((round) =>
    evenParts(order.slice(lanes * round[0], lanes * (round[0] + round.length)), lanes),
  );
}

/** Batches of about `tokens` tokens that need no padding, as lists of indices. */
export function evenBatches(prompts: number[][], tokens: number): number[][] {
  const groups = Map.groupBy(range(prompts.length), (i) => prompts[i].length);
  return [...groups].flatMap(([length, group]) =>
    evenParts(group, Math.ceil((group.length * length) / tokens)),
  );
}

/** At most `most` parts, none empty. The later ones are the larger. */
function evenParts(items: number[], most: number): number[][] {
  const count = Math.min(items.length, most);
  const bound = (part: number): number => Math.floor((part * items.length) / count);
  return range(count).map((part) => items.slice(bound(part), bound(part + 1)));
}

/** Generation keeps nothing for a backward pass, so its passes can be this much longer. */
export const PASS_FACTOR = 4;

/** On a CPU: few enough tokens to stay in cache, and enough for matrix products to run at speed. */
export function passTokens(args: Args, { type }: Pick<Device, "type">): number {
  return args.micro_batch_tokens ?? (type === "GPU" ? 4096 : 1024);
}
