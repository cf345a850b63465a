/**
 * Batched generation on a KV cache. A prompt is read once however many replies it gets, and replies
 * share a row of the cache for as long as they agree.
 */
import { pause } from "../engine/pause";
import type { Feed } from "../engine/program";
import type { Random } from "../generators/random";
import { microBatches, tokenFeed } from "./batches";
import type { Model } from "./model";

/** Nothing is kept for a backward pass, so a pass can be longer than in training. */
const PASS_FACTOR = 4;

export interface Branch {
  /** The reply starts with these tokens. */
  forced?: number[];
  /** How many more it may have. */
  maxTokens: number;
  /** Greedy without it. */
  sampling?: { temperature: number; random: Random };
}

export interface Request {
  prompt: number[];
  branches: Branch[];
  /** Tokens whose loss is noted at each step of each reply. */
  watched?: number[];
}

export interface Reply {
  /** The forced tokens too. */
  tokens: number[];
  /** [step][watched token] */
  losses: number[][];
}

export interface GenerateOptions {
  stopToken?: number;
  signal?: AbortSignal;
}

interface Writer {
  branch: Branch;
  reply: Reply;
}

/** A row of the cache, and the replies whose tokens so far it holds. */
interface Row {
  request: Request;
  writers: Writer[];
  parent: number;
  token: number;
  position: number;
}

/** The replies to each request, in the order of its branches. */
export async function generate(
  model: Model,
  requests: Request[],
  { stopToken, signal }: GenerateOptions = {},
): Promise<Reply[][]> {
  const { program } = model;
  const roots = requests.map((request): Row => ({
    request,
    writers: request.branches.map((branch) => ({ branch, reply: { tokens: [], losses: [] } })),
    parent: 0,
    token: 0,
    position: request.prompt.length - 1,
  }));

  const lengths = requests.map(({ prompt }) => prompt.length);
  for (const round of microBatches(lengths, PASS_FACTOR * model.passTokens, program.lanes)) {
    let lanes = round.map((indices) => indices.map((i) => roots[i]));
    let results = program.run(
      "prefill",
      lanes.map((rows) =>
        tokenFeed(
          rows.map((row) => row.request.prompt),
          rows.map((row) => [row.position]),
        ),
      ),
    );
    for (;;) {
      await pause(signal);
      lanes = lanes.map((rows, lane) => advance(rows, results[lane].logits.values, stopToken));
      if (lanes.every((rows) => rows.length === 0)) break;
      results = program.run("extend", lanes.map(extension));
    }
  }
  return roots.map(({ writers }) => writers.map(({ reply }) => reply));
}

/** Gives each reply its next token, and returns the rows that the unfinished ones need. */
function advance(rows: Row[], allLogits: Float32Array, stopToken?: number): Row[] {
  const vocabulary = allLogits.length / rows.length;
  return rows.flatMap(({ request, writers, position }, parent) => {
    const logits = allLogits.subarray(parent * vocabulary, (parent + 1) * vocabulary);
    const best = argmax(logits);
    const logTotal = request.watched
      ? logits[best] + Math.log(totalOdds(logits, logits[best], 1))
      : 0;
    const losses = request.watched?.map((token) => logTotal - logits[token]) ?? [];

    const children = new Map<number, Row>();
    for (const writer of writers) {
      const {
        branch: { forced = [], sampling, maxTokens },
        reply,
      } = writer;
      const token =
        forced[reply.tokens.length] ?? (sampling ? sample(logits, logits[best], sampling) : best);
      reply.tokens.push(token);
      reply.losses.push(losses);
      if (token === stopToken || reply.tokens.length >= forced.length + maxTokens) continue;
      if (!children.has(token))
        children.set(token, { request, writers: [], parent, token, position: position + 1 });
      children.get(token)!.writers.push(writer);
    }
    return [...children.values()];
  });
}

/** A lane that has finished idles on one row: each new set of lanes would be optimized afresh. */
function extension(unfinished: Row[]): Feed {
  const rows = unfinished.length > 0 ? unfinished : [{ parent: 0, token: 0, position: 0 }];
  const shape = [rows.length, 1];
  return {
    ids: { shape, values: Int32Array.from(rows, (row) => row.token) },
    positions: { shape, values: Float32Array.from(rows, (row) => row.position) },
    wanted: { shape, values: Int32Array.from(rows, (_, i) => i) },
    parents: { shape: [rows.length], values: Int32Array.from(rows, (row) => row.parent) },
  };
}

function argmax(logits: Float32Array): number {
  let best = 0;
  for (let token = 1; token < logits.length; token++)
    if (logits[token] > logits[best]) best = token;
  return best;
}

function totalOdds(logits: Float32Array, top: number, temperature: number): number {
  let total = 0;
  for (let token = 0; token < logits.length; token++)
    total += Math.exp((logits[token] - top) / temperature);
  return total;
}

function sample(
  logits: Float32Array,
  top: number,
  { temperature, random }: NonNullable<Branch["sampling"]>,
): number {
  let left = random.uniform() * totalOdds(logits, top, temperature);
  let token = 0;
  while (token < logits.length - 1 && (left -= Math.exp((logits[token] - top) / temperature)) >= 0)
    token++;
  return token;
}
