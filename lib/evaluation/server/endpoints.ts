/** How each kind of server is asked for a completion, and how its answer is read. */
import { z } from "zod";

export interface Completion {
  /** Text is sent as it is, with its chat template already applied. */
  prompt: string | number[];
  /** A text prompt's length in tokens. If given, the server must count the same. */
  promptLength?: number;
  maxTokens: number;
  /** 0 is greedy. */
  temperature: number;
  seed?: number;
  /** With none, exactly `maxTokens` are written. */
  stopTokens: number[];
}

export interface Completed {
  /** For a text prompt. */
  text?: string;
  /** For a prompt of ids. A stop token is included. */
  tokens?: number[];
  /** Tokens written, a stop token included. */
  length: number;
}

/** What a server says that it did, before any check. */
export interface Report {
  reply: Completed;
  promptLength: number;
  hasStopped: boolean;
}

export interface Endpoint {
  path: string;
  body(completion: Completion, model: string): object;
  report: z.ZodType<Report>;
}

const count = z.int().nonnegative();
const ids = z.array(count);
const ending = z.enum(["stop", "length"]);
const usage = z.object({ prompt_tokens: count, completion_tokens: count });

/** Servers take defaults for these from the model's folder, or have their own. */
function sampling({ temperature, stopTokens }: Completion): object {
  return {
    temperature,
    top_k: -1,
    top_p: 1,
    min_p: 0,
    repetition_penalty: 1,
    presence_penalty: 0,
    frequency_penalty: 0,
    stop_token_ids: stopTokens,
    ignore_eos: stopTokens.length === 0,
    skip_special_tokens: false,
  };
}

function openAiBody(completion: Completion, model: string): object {
  const { prompt, maxTokens, seed } = completion;
  return {
    model,
    prompt,
    max_tokens: maxTokens,
    seed,
    add_special_tokens: false,
    ...sampling(completion),
  };
}

const openAiText: Endpoint = {
  path: "/v1/completions",
  body: openAiBody,
  report: z
    .object({ choices: z.tuple([z.object({ text: z.string(), finish_reason: ending })]), usage })
    .transform(({ choices: [{ text, finish_reason }], usage }) => ({
      reply: { text, length: usage.completion_tokens },
      promptLength: usage.prompt_tokens,
      hasStopped: finish_reason === "stop",
    })),
};

const openAiIds: Endpoint = {
  path: "/v1/completions",
  body: (completion, model) => ({ ...openAiBody(completion, model), return_token_ids: true }),
  report: z
    .object({ choices: z.tuple([z.object({ token_ids: ids, finish_reason: ending })]), usage })
    .transform(({ choices: [choice], usage }) => idsReport(choice.token_ids, usage.prompt_tokens)),
};

/** SGLang's /v1/completions fails for a model that has no tokenizer. */
const sglangIds: Endpoint = {
  path: "/generate",
  body: (completion) => ({
    input_ids: completion.prompt,
    sampling_params: {
      max_new_tokens: completion.maxTokens,
      sampling_seed: completion.seed,
      ...sampling(completion),
    },
  }),
  report: z
    .object({
      output_ids: ids,
      meta_info: z.object({ prompt_tokens: count, finish_reason: z.object({ type: ending }) }),
    })
    .transform(({ output_ids, meta_info }) => idsReport(output_ids, meta_info.prompt_tokens)),
};

const llamaCppText: Endpoint = {
  ...openAiText,
  body: (completion, model) => ({
    ...openAiBody(completion, model),
    samplers: ["temperature"],
    // It drops special tokens from the text unless they are named. The word task's replies have one.
    preserved_tokens: ["<|im_start|>"],
  }),
};

/** llama.cpp's /v1/completions has no list of the ids written. */
const llamaCppIds: Endpoint = {
  path: "/completion",
  body: (completion, model) => ({ ...llamaCppText.body(completion, model), return_tokens: true }),
  report: z
    .object({ tokens: ids, tokens_evaluated: count, truncated: z.literal(false) })
    .transform(({ tokens, tokens_evaluated }) => idsReport(tokens, tokens_evaluated)),
};

function idsReport(tokens: number[], promptLength: number): Report {
  return { reply: { tokens, length: tokens.length }, promptLength, hasStopped: false };
}

/** `owner` is the model's `owned_by` in /v1/models, where each server puts its own name. */
export function endpointFor(owner: unknown, { prompt }: Completion): Endpoint {
  const isText = typeof prompt === "string";
  if (owner === "llamacpp") return isText ? llamaCppText : llamaCppIds;
  if (isText) return openAiText;
  return owner === "sglang" ? sglangIds : openAiIds;
}
