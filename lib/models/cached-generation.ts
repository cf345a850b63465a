/**
 * Batched generation on a KV cache. A prompt is read once however many replies it gets, and replies
 * share a row of the cache for as long as they agree.
 */
import { pause } from "../engine/pause";
import type { Feed, HostArray } from "../engine/program";
import { extensionFeed, microBatches, PASS_FACTOR, tokenFeed } from "./batches";
import { Guesser } from "./guesser";
import type { Model } from "./model";
import { nextToken, type Writer } from "./replies";

/** A row of the cache, and the replies whose tokens so far it holds. */
interface CacheRow {
  writers: Writer[];
  parent: number;
  /** What the next pass reads: the replies' newest token, then any that the `Guesser` adds. */
  tokens: number[];
  /** Of the newest token. */
  position: number;
}

/** `prompts` holds the writers of each request. */
export async function writeWithCache(
  model: Model,
  prompts: Writer[][],
  signal?: AbortSignal,
): Promise<void> {
  const { program } = model;
  const guesser = new Guesser(model.architecture.cachedPositions !== undefined);
  const ids = prompts.map(([{ request }]) => request.prompt);
  const lengths = ids.map(({ length }) => length);
  for (const round of microBatches(lengths, PASS_FACTOR * model.passTokens, program.lanes)) {
    let lanes = round.map((indices) =>
      indices.map((i): CacheRow => ({
        writers: prompts[i],
        parent: 0,
        tokens: ids[i].slice(-1),
        position: lengths[i] - 1,
      })),
    );
    let results = program.run(
      "prefill",
      round.map((indices) =>
        tokenFeed(
          indices.map((i) => ids[i]),
          indices.map((i) => [lengths[i] - 1]),
        ),
      ),
    );
    for (;;) {
      await pause(signal);
      lanes = lanes.map((rows, lane) => advance(rows, results[lane].logits, guesser));
      if (lanes.every((rows) => rows.length === 0)) break;
      for (const rows of lanes) guesser.trim(rows);
      results = program.run("extend", lanes.map(extension));
    }
  }
}

/** Gives each reply its next tokens, as far as they are the ones read, and returns the rows that the unfinished ones need. */
function advance(
  rows: CacheRow[],
  { shape, values }: HostArray<Float32Array>,
  guesser: Guesser,
): CacheRow[] {
  const [width, vocabulary] = [shape[0] / rows.length, shape[1]];
  const children: CacheRow[] = [];
  rows.forEach(({ writers, tokens: read, position }, parent) => {
    const siblings = children.length;
    let at = 0;
    for (; writers.length > 0; at++) {
      const start = (parent * width + at) * vocabulary;
      const next = nextToken(
        values.subarray(start, start + vocabulary),
        writers[0].request.watched,
      );
      writers = writers.filter((writer) => {
        const token = writer.write(next);
        if (writer.isDone) return false;
        if (token === read[at + 1]) return true;
        const tokens = [token, ...guesser.after(writer)];
        const twin = children.slice(siblings).find((child) => areEqual(child.tokens, tokens));
        if (twin) twin.writers.push(writer);
        else children.push({ writers: [writer], parent, tokens, position: position + at + 1 });
        return false;
      });
    }
    guesser.note(at - 1, read.length - 1);
  });
  return children;
}

function areEqual(a: number[], b: number[]): boolean {
  return a.length === b.length && a.every((token, i) => token === b[i]);
}

/** A lane that has finished idles on one row: each new set of lanes would be optimized afresh. */
function extension(rows: CacheRow[]): Feed {
  return extensionFeed(rows.length > 0 ? rows : [{ parent: 0, tokens: [0], position: 0 }]);
}
