/** In order of falling id, from V-1. */
export const SPECIAL_TOKEN_NAMES = [
  "pad",
  "bos",
  "eos",
  "input_start",
  "input_end",
  "think_start",
  "think_end",
  "answer_start",
  "answer_end",
] as const;

export type SpecialTokens = Record<(typeof SPECIAL_TOKEN_NAMES)[number], number>;

/** The label of a position that takes no part in the loss. */
export const IGNORED_LABEL = -100;

export function specialTokens(vocabSize: number): SpecialTokens {
  const ids = SPECIAL_TOKEN_NAMES.map((name, i) => [name, vocabSize - 1 - i]);
  return Object.fromEntries(ids) as SpecialTokens;
}

/** What a model's ids exceed the token task's by. */
export function idOffset(args: { pretrained_model: string | null; token_offset: number }): number {
  return args.pretrained_model === null ? 0 : args.token_offset;
}

/** Ordinary ids are 0 up to, not including, this number. */
export function ordinaryCount(args: {
  vocab_size: number;
  enable_special_tokens: boolean;
}): number {
  return args.vocab_size - (args.enable_special_tokens ? SPECIAL_TOKEN_NAMES.length : 0);
}

/** Whether a reply marks its parts and its end, and so can be steered, and be malformed. */
export function hasMarkers(args: { enable_special_tokens: boolean; task: string }): boolean {
  return args.enable_special_tokens || args.task === "words";
}
