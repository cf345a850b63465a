/** A reply as it is written, a token at a time, from the model's logits. */
import type { Random } from "../generators/random";

export interface Branch {
  /** The reply starts with these tokens. */
  forced?: number[];
  /** How many more it may have. */
  maxTokens: number;
  /** Greedy without it. */
  sampling?: { temperature: number; random: Random };
}

export interface GenerationRequest {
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

export class Writer {
  readonly reply: Reply = { tokens: [], losses: [] };
  isDone = false;

  constructor(
    readonly request: GenerationRequest,
    readonly branch: Branch,
    private readonly stopToken?: number,
  ) {}

  /** Adds the next token, and returns it. */
  write({ logits, best, losses }: NextToken): number {
    const { forced = [], sampling, maxTokens } = this.branch;
    const { tokens } = this.reply;
    const token =
      forced[tokens.length] ?? (sampling ? sample(logits, logits[best], sampling) : best);
    tokens.push(token);
    this.reply.losses.push(losses);
    this.isDone = token === this.stopToken || tokens.length >= forced.length + maxTokens;
    return token;
  }
}

/** What all the replies at one place need of its logits. */
export interface NextToken {
  logits: Float32Array;
  best: number;
  losses: number[];
}

export function nextToken(logits: Float32Array, watched?: number[]): NextToken {
  const best = argmax(logits);
  const logTotal = watched ? logits[best] + Math.log(totalOdds(logits, logits[best], 1)) : 0;
  return { logits, best, losses: watched?.map((token) => logTotal - logits[token]) ?? [] };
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
