/**
 * Batched generation on a KV cache. A prompt is read once however many replies it gets, and replies
 * share a row of the cache for as long as they agree.
 *
 * A pass reads each row's newest token and a guess at the next few. Attention is causal, so the model
 * chooses each token without seeing the guess for it, and whatever follows a wrong guess is thrown
 * away. Guesses thus save passes and change no reply.
 */
import { pause } from "../engine/pause";
import type { Feed, HostArray } from "../engine/program";
import type { Random } from "../generators/random";
import { extensionFeed, microBatches, tokenFeed } from "./batches";
import { PASS_FACTOR } from "./costs";
import { guessAfter, GuessRecord } from "./guesses";
import type { Model } from "./model";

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
  /** Whole replies that are likely. They only save time. */
  guesses?: number[][];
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
  /** What the next pass reads: the replies' newest token, then the guess. */
  tokens: number[];
  /** Of the newest token. */
  position: number;
  /** How much of the guess the pass bore out. */
  held: number;
}

/** The replies to each request, in the order of its branches. */
export async function generate(
  model: Model,
  requests: Request[],
  { stopToken, signal }: GenerateOptions = {},
): Promise<Reply[][]> {
  const { program } = model;
  const mayGuess = model.architecture.cachedPositions !== undefined;
  const roots = requests.map((request): Row => ({
    request,
    writers: request.branches.map((branch) => ({ branch, reply: { tokens: [], losses: [] } })),
    parent: 0,
    tokens: request.prompt.slice(-1),
    position: request.prompt.length - 1,
    held: 0,
  }));

  const record = new GuessRecord();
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
      const read = lanes.flat();
      lanes = lanes.map((rows, lane) => advance(rows, results[lane].logits, stopToken));
      record.add(read);
      if (lanes.every((rows) => rows.length === 0)) break;
      for (const rows of lanes) {
        const width = mayGuess ? record.usefulWidth(rows) : 1;
        for (const { tokens } of rows) tokens.splice(width);
      }
      results = program.run("extend", lanes.map(extension));
    }
  }
  return roots.map(({ writers }) => writers.map(({ reply }) => reply));
}

/** Gives each reply its next tokens, as far as the guess holds, and returns the rows that the unfinished ones need. */
function advance(
  rows: Row[],
  { shape, values }: HostArray<Float32Array>,
  stopToken?: number,
): Row[] {
  const [width, vocabulary] = [shape[0] / rows.length, shape[1]];
  const children: Row[] = [];
  rows.forEach((row, parent) => {
    const { request, tokens: read, position } = row;
    for (let at = 0, { writers } = row; writers.length > 0; at++) {
      row.held = at;
      const start = (parent * width + at) * vocabulary;
      const logits = values.subarray(start, start + vocabulary);
      const best = argmax(logits);
      const logTotal = request.watched
        ? logits[best] + Math.log(totalOdds(logits, logits[best], 1))
        : 0;
      const losses = request.watched?.map((token) => logTotal - logits[token]) ?? [];

      const siblings = children.length;
      writers = writers.filter((writer) => {
        const { forced = [], sampling, maxTokens } = writer.branch;
        const { reply } = writer;
        const token =
          forced[reply.tokens.length] ?? (sampling ? sample(logits, logits[best], sampling) : best);
        reply.tokens.push(token);
        reply.losses.push(losses);
        if (token === stopToken || reply.tokens.length >= forced.length + maxTokens) return false;
        if (token === read[at + 1]) return true;

        const tokens = [token, ...guessAfter(reply.tokens, forced, request.guesses)];
        const twin = children.slice(siblings).find((child) => areEqual(child.tokens, tokens));
        if (twin) twin.writers.push(writer);
        else
          children.push({
            request,
            writers: [writer],
            parent,
            tokens,
            position: position + at + 1,
            held: 0,
          });
        return false;
      });
    }
  });
  return children;
}

function areEqual(a: number[], b: number[]): boolean {
  return a.length === b.length && a.every((token, i) => token === b[i]);
}

/** A lane that has finished idles on one row: each new set of lanes would be optimized afresh. */
function extension(rows: Row[]): Feed {
  return extensionFeed(rows.length > 0 ? rows : [{ parent: 0, tokens: [0], position: 0 }]);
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
