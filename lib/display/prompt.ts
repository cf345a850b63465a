import type { Args } from "../config/args";
import type { Item } from "../prompts/item";
import type { ChatItem } from "../prompts/word-dataset";
import { show } from "./notebook";
import { chatHtml, examplePieces, roleKey, tokensHtml } from "./prompt-view";

/** A prompt, an example to a line, with its tokens or words coloured by role. */
export function showPrompt(item: Item | ChatItem, args: Args): void {
  if ("messages" in item) {
    const turns = item.messages.map(({ role, content }) => `${role}: ${content}`);
    return show(roleKey() + chatHtml(item.messages), turns.join("\n"));
  }
  const examples = examplePieces(item, args);
  const key = roleKey(args.enable_special_tokens ? undefined : ["input", "thought", "answer"]);
  const lines = examples.map((pieces) => pieces.map(({ text }) => text).join(" "));
  show(key + tokensHtml(examples), lines.join("\n"));
}
