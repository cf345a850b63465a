/** A language model's tokenizer and chat template. */
import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import { LabError } from "../base/errors";
import { IGNORED_LABEL } from "../config/tokens";
import type { ChatMessage } from "./word-dataset";

/** Llama 3's template prints today's date unless it is given one, and a prompt must not change. */
const FIXED_DATE = { date_string: "26 Jul 2024" };

const PROBE: ChatMessage[] = [
  { role: "user", content: "Question" },
  { role: "assistant", content: "Reply" },
];

export class Chat {
  /** The token that ends the assistant's turn. */
  readonly endOfTurn: number;
  private readonly tokenizer: Tokenizer;
  private readonly template: Template;
  private readonly variables: Record<string, unknown>;

  /** Takes the contents of tokenizer.json and tokenizer_config.json. */
  constructor(tokenizer: object, config: Record<string, unknown>, template: string) {
    this.tokenizer = new Tokenizer(tokenizer, config);
    this.template = new Template(template);
    const markers = Object.entries(config).filter(([name]) => name.endsWith("_token"));
    this.variables = {
      ...FIXED_DATE,
      ...Object.fromEntries(markers.map(([name, token]) => [name, Object(token).content ?? token])),
    };
    const added = this.tokenizer.get_added_tokens_decoder();
    const end = this.encode(this.pieces(PROBE).pop()!).find((id) => added.has(id));
    if (end === undefined)
      throw new LabError("The chat template ends the assistant's turn with no special token.");
    this.endOfTurn = end;
  }

  /** A conversation that ends with a question is left open for the assistant's reply. */
  render(messages: ChatMessage[]): string {
    const add_generation_prompt = messages[messages.length - 1].role !== "assistant";
    return this.template.render({ ...this.variables, messages, add_generation_prompt });
  }

  /** The template has put in any token that opens a text. */
  encode(text: string): number[] {
    return this.tokenizer.encode(text, { add_special_tokens: false }).ids;
  }

  /** The tokens that `text` gets when it follows `before`. */
  encodeAfter(before: string, text: string): number[] {
    return this.encode(before + text).slice(this.encode(before).length);
  }

  decode(ids: number[]): string {
    if (ids.length === 0) return "";
    return this.tokenizer.decode(ids, { clean_up_tokenization_spaces: false });
  }

  /** The conversation's tokens, labelled in each of the assistant's turns through the token that ends it. */
  labelled(messages: ChatMessage[]): { input_ids: number[]; labels: number[] } {
    const pieces = this.pieces(messages);
    const input_ids = this.encode(pieces.join(""));
    const labels = input_ids.map(() => IGNORED_LABEL);
    let at = 0;
    pieces.slice(0, -1).forEach((piece, i) => {
      // The tokenizer gives no offsets, so each reply is found by counting the tokens before it.
      at += this.encodeAfter(pieces[i - 1] ?? "", piece).length;
      const end = input_ids.indexOf(this.endOfTurn, at);
      for (let token = at; token <= end; token++) labels[token] = input_ids[token];
    });
    return { input_ids, labels };
  }

  /** The rendered text, cut where each of the assistant's replies begins. */
  private pieces(messages: ChatMessage[]): string[] {
    const text = this.render(messages);
    const cuts = [0];
    let end = 0;
    for (const { role, content } of messages) {
      const start = text.indexOf(content, end);
      if (start < 0) throw new LabError(`The chat template changes or drops a ${role} message.`);
      if (role === "assistant") cuts.push(start);
      end = start + content.length;
    }
    return cuts.map((cut, i) => text.slice(cut, cuts[i + 1]));
  }
}
