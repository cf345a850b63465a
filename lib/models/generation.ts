/** Free-running generation. */
import { LabError, quote } from "../base/errors";
import { pause } from "../engine/pause";
import { evenBatches } from "./batches";
import { writeWithCache } from "./cached-generation";
import { checkHooks, type ActivationHooks } from "./hooks";
import type { Model } from "./model";
import { nextToken, Writer, type GenerationRequest, type Reply } from "./replies";

export interface GenerateOptions {
  stopToken?: number;
  hooks?: ActivationHooks;
  signal?: AbortSignal;
}

/** The replies to each request, in the order of its branches. */
export async function generate(
  model: Model,
  requests: GenerationRequest[],
  { stopToken, hooks, signal }: GenerateOptions = {},
): Promise<Reply[][]> {
  if (stopToken !== undefined) model.checkTokens([stopToken], "stopToken");
  for (const request of requests) checkRequest(model, request);
  if (hooks !== undefined) checkHooks(hooks, model.activationNames());
  const writers = requests.map((request) =>
    request.branches.map((branch) => new Writer(request, branch, stopToken)),
  );
  if (hooks && Object.keys(hooks).length > 0)
    await writeWithHooks(model, writers.flat(), hooks, signal);
  else await writeWithCache(model, writers, signal);
  return writers.map((own) => own.map(({ reply }) => reply));
}

function checkRequest(model: Model, request: GenerationRequest): void {
  const { prompt, branches, watched, guesses = [] } = request;
  model.checkTokens(prompt);
  if (!(branches?.length > 0))
    throw new LabError("A request needs branches, such as [{ maxTokens: 8 }].");
  for (const ids of [watched, ...guesses]) if (ids?.length) model.checkTokens(ids, "A request");
  for (const { forced, maxTokens, sampling } of branches) {
    if (forced?.length) model.checkTokens(forced, "forced");
    if (!(Number.isInteger(maxTokens) && maxTokens >= (forced?.length ? 0 : 1)))
      throw new LabError(`maxTokens is ${quote(maxTokens)}; it must be a whole number, 1 or more.`);
    if (sampling && !(sampling.temperature > 0))
      throw new LabError(
        `temperature is ${quote(sampling.temperature)}; for greedy replies, leave sampling out.`,
      );
  }
}

/**
 * Reads the whole text again for each token, so that a hook sees what it would in `model.logits`: every
 * position from 0, no padding, and no guess at what follows.
 */
async function writeWithHooks(
  model: Model,
  writers: Writer[],
  hooks: ActivationHooks,
  signal?: AbortSignal,
): Promise<void> {
  for (; writers.length > 0; writers = writers.filter(({ isDone }) => !isDone)) {
    const texts = writers.map(({ request, reply }) => request.prompt.concat(reply.tokens));
    for (const batch of evenBatches(texts, model.passTokens)) {
      const rows = batch.map((i) => texts[i]);
      const wanted = rows.map(({ length }) => [length - 1]);
      const logits = model.inspector.logitsAt(rows, { hooks, wanted });
      batch.forEach((i, row) =>
        writers[i].write(nextToken(logits[row][0], writers[i].request.watched)),
      );
      await pause(signal);
    }
  }
}
