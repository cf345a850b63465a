/** A language model's tokenizer and chat template. */
import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import { LabError } from "../base/errors";
import { IGNORED_LABEL } from "../config/tokens";
import type { ChatMessage } from "./word-dataset";

/** Llama 3's template prints today's date unless it is given one, and a prompt must not change. */
const FIXED_DATE = { date_string: "26 Jul 2024" };

/** Stands for a reply that is still to be written. */
const ANY_REPLY: ChatMessage = { role: "assistant", content: "Zyx reply" };
const PROBE: ChatMessage[] = [{ role: "user", content: "Zyx question" }, ANY_REPLY];
/** A token that spans the start of a reply takes at most this many characters from before it. */
const LONGEST_LEAD = 64;

function sharedLength(a: number[], b: number[]): number {
  const at = a.findIndex((id, i) => id !== b[i]);
  return at < 0 ? a.length : at;
}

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

  /**
   * A conversation that ends with a question stops where its reply would begin in training. A template's
   * own generation prompt may go on with text that finished replies lack.
   */
  render(messages: ChatMessage[]): string {
    if (messages[messages.length - 1].role !== "assistant")
      return this.pieces([...messages, ANY_REPLY])
        .slice(0, -1)
        .join("");
    return this.template.render({ ...this.variables, messages, add_generation_prompt: false });
  }

  /** The template has put in any token that opens a text. */
  encode(text: string): number[] {
    return this.tokenizer.encode(text, { add_special_tokens: false }).ids;
  }

  /** The end of a rendered question that the tokenizer joins to the start of this reply. It is usually empty. */
  leadOf(reply: string): string {
    const before = this.render(PROBE.slice(0, -1));
    const whole = this.encode(before + reply);
    for (let cut = before.length; cut >= Math.max(0, before.length - LONGEST_LEAD); cut--) {
      const ids = this.encode(before.slice(0, cut));
      if (sharedLength(ids, whole) === ids.length) return before.slice(cut);
    }
    throw new LabError("The tokenizer leaves no boundary between a question and its reply.");
  }

  /** A reply's tokens, from the one that holds its first character. With `rest`, only those that `rest` leaves as they are. */
  encodeReply(reply: string, rest = ""): number[] {
    const before = this.render(PROBE.slice(0, -1));
    const [ids, whole] = [reply, reply + rest].map((text) => this.encode(before + text));
    return ids.slice(sharedLength(this.encode(before), whole), sharedLength(ids, whole));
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
    const marker = this.decode([this.endOfTurn]);
    let end = 0;
    pieces.slice(0, -1).forEach((piece, i) => {
      // The tokenizer gives no offsets. No token spans the marker that ended the last reply, so the text from
      // there to this reply has the whole text's tokens, up to one that takes in the reply's first character.
      const between = this.encode(i === 0 ? piece : piece.slice(piece.indexOf(marker)));
      const start = end + sharedLength(between, input_ids.slice(end, end + between.length));
      end = input_ids.indexOf(this.endOfTurn, start);
      if (end < 0) throw new LabError(`The chat template ends a reply without ${marker}.`);
      for (let token = start; token <= end; token++) labels[token] = input_ids[token];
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
