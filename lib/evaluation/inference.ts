/** What writes the replies: a model at hand, or a server. */
import type { Random } from "../generators/random";
import { generate } from "../models/generation";
import type { ActivationHooks } from "../models/hooks";
import type { Model } from "../models/model";
import type { ModelInfo } from "../training/items";
import type { Passage, Problem, Written } from "./evaluation-set";
import type { Server } from "./server/client";

/** One reply to ask for. */
export interface Attempt {
  opening: Passage;
  /** Greedy without it. */
  sampling?: { temperature: number; random: Random };
}

export interface Inference extends ModelInfo {
  /** The replies to each problem, in the order of its attempts. Each includes its opening. */
  respond(
    asked: { problem: Problem; attempts: Attempt[] }[],
    stopToken?: number,
    signal?: AbortSignal,
  ): Promise<Written[][]>;
}

export function localInference(model: Model, hooks?: ActivationHooks): Inference {
  return {
    args: model.args,
    source: model.source,
    async respond(asked, stopToken, signal) {
      const requests = asked.map(
        ({ problem: { prompt, watched, guesses, maxTokens }, attempts }) => ({
          prompt: prompt.ids,
          watched,
          guesses,
          branches: attempts.map(({ opening, sampling }) => ({
            forced: opening.ids,
            maxTokens,
            sampling,
          })),
        }),
      );
      const replies = await generate(model, requests, { stopToken, hooks, signal });
      return replies.map((own) =>
        own.map(({ tokens, losses }) => ({ tokens, losses, length: tokens.length })),
      );
    },
  };
}

export function serverInference(model: ModelInfo, server: Server): Inference {
  return {
    args: model.args,
    source: model.source,
    async respond(asked, stopToken, signal) {
      const completions = asked.flatMap(({ problem: { prompt, maxTokens }, attempts }) =>
        attempts.map(({ opening, sampling }) => ({
          prompt: prompt.text ? prompt.text + opening.text : [...prompt.ids, ...opening.ids],
          promptLength: prompt.ids.length + opening.ids.length,
          maxTokens,
          temperature: sampling?.temperature ?? 0,
          seed: sampling?.random.below(2 ** 31),
          stopTokens: stopToken === undefined ? [] : [stopToken],
        })),
      );
      const completed = (await server.complete(completions, signal)).values();
      return asked.map(({ attempts }) =>
        attempts.map(({ opening }) => {
          const { text, tokens, length } = completed.next().value!;
          return {
            ...(opening.text === undefined
              ? { tokens: [...opening.ids, ...tokens!] }
              : { text: opening.text + text }),
            length: opening.ids.length + length,
          };
        }),
      );
    },
  };
}
