/** A task's prompts in the token ids of the model that will read them. */
import { LabError } from "../base/errors";
import type { Args } from "../config/args";
import { idOffset } from "../config/tokens";
import type { Split } from "../generators/structure";
import { shapeOf } from "../huggingface/hub";
import type { Labelled } from "../models/batches";
import type { PretrainedSource } from "../models/weights";
import type { Chat } from "../prompts/chat";
import { datasetOf } from "../prompts/task-dataset";
import { TokenizedDataset } from "../prompts/tokenized-dataset";
import { offsetTokens } from "../prompts/transformations";

/** A model as far as its prompts are concerned. */
export interface ModelInfo {
  args: Args;
  source?: PretrainedSource;
}

export interface Items {
  args: Args;
  length: number;
  get(index: number): Labelled;
}

export function chatOf({ source }: ModelInfo): Chat {
  if (source) return source.chat();
  throw new LabError('task is "words", which needs a tokenizer: set pretrained_model.');
}

/** Gives a check that refuses a prompt which the model cannot hold. */
export function promptCheck({ args, source }: ModelInfo): (ids: number[]) => void {
  const { vocab_size: vocabulary, max_position_embeddings: context } = shapeOf(args, source);
  if (args.task === "tokens" && idOffset(args) + args.vocab_size > vocabulary) {
    throw new LabError(
      `token_offset and vocab_size add up to ${idOffset(args) + args.vocab_size}; the model has ${vocabulary} tokens.`,
    );
  }
  return ({ length }) => {
    if (source && length > context)
      throw new LabError(
        `A prompt has ${length} tokens; the model reads at most ${context}. Lower n_examples.`,
      );
  };
}

export function itemsOf(model: ModelInfo, split: Split): Items {
  const { args } = model;
  if (args.task === "tokens" && !model.source) return new TokenizedDataset(args, split);
  const check = promptCheck(model);
  const dataset = datasetOf(args, split);
  const get = (index: number): Labelled => {
    const item = dataset.get(index);
    const labelled =
      "messages" in item
        ? chatOf(model).labelled(item.messages)
        : offsetTokens(item, idOffset(args));
    check(labelled.input_ids);
    return labelled;
  };
  return { args, length: dataset.length, get };
}
