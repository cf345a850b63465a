/** Prompts as markup, coloured by role. The cells and the widgets share it. */
import type { Args } from "../config/args";
import { IGNORED_LABEL, specialTokens, type SpecialTokens } from "../config/tokens";
import type { Item } from "../prompts/item";
import type { ChatMessage } from "../prompts/word-dataset";
import { escapeHtml } from "./html";
import { ROLE_COLORS, tint, type Role } from "./palette";

export interface Piece {
  text: string;
  role: Role;
}

const MARKERS: Record<keyof SpecialTokens, string> = {
  pad: "<pad>",
  bos: "<bos>",
  eos: "<eos>",
  input_start: "<in>",
  input_end: "</in>",
  think_start: "<think>",
  think_end: "</think>",
  answer_start: "<ans>",
  answer_end: "</ans>",
};

/** The tokens of each example, after `<bos>` if there is one. Examples begin where labels stop. */
export function examplePieces({ input_ids, labels }: Item, args: Args): Piece[][] {
  const special = args.enable_special_tokens ? Object.entries(specialTokens(args.vocab_size)) : [];
  const markers = new Map(special.map(([name, id]) => [id, MARKERS[name as keyof SpecialTokens]]));
  const examples: Piece[][] = [[]];
  input_ids.forEach((id, i) => {
    const isQuestion = labels[i] === IGNORED_LABEL;
    if (isQuestion && i > 0 && labels[i - 1] !== IGNORED_LABEL) examples.push([]);
    const role = markers.has(id) ? "marker" : isQuestion ? "input" : "thought";
    examples[examples.length - 1].push({ text: markers.get(id) ?? String(id), role });
  });
  for (const pieces of examples) {
    const answer = pieces.findLast(({ role }) => role === "thought");
    if (answer) answer.role = "answer";
  }
  return examples;
}

export function chip({ text, role }: Piece): string {
  const color = tint(ROLE_COLORS[role], role === "marker" ? 0.15 : 0.33);
  return `<span style="background-color:${color};padding:2px 4px;border-radius:3px">${escapeHtml(text)}</span>`;
}

export function roleKey(roles = Object.keys(ROLE_COLORS) as Role[]): string {
  return `<p>${roles.map((role) => chip({ text: role, role })).join(" ")}</p>`;
}

export function monospace(lines: string[]): string {
  return `<div style="font-family:monospace;font-size:13px;line-height:24px">${lines.join("<br>\n")}</div>`;
}

export function tokensHtml(examples: Piece[][]): string {
  return monospace(examples.map((pieces) => pieces.map(chip).join(" ")));
}

/** Where each role stands in a line of chat. */
const CHAT_ROLES: [Role, RegExp][] = [
  ["input", /(?<=^Words: .*)([a-z]+)/],
  ["thought", /(?<=^Step \d+: )([a-z]+)/],
  ["answer", /(?<=^\\boxed\{)([a-z]+)/],
  ["marker", /^(<\|im_start\|>.*)/],
];

function chatLine(line: string): string {
  const found = CHAT_ROLES.find(([, pattern]) => pattern.test(line));
  if (!found) return escapeHtml(line);
  const [role, pattern] = found;
  const parts = line.split(pattern);
  return parts.map((text, i) => (i % 2 === 1 ? chip({ text, role }) : escapeHtml(text))).join("");
}

export function chatHtml(messages: ChatMessage[]): string {
  const turns = messages.map(({ role, content }) => {
    const speaker = `<div style="float:left;width:72px;font-size:12px;line-height:24px"><b>${escapeHtml(role)}</b></div>`;
    const lines = monospace(content.split("\n").map(chatLine));
    const gap = role === "user" ? 10 : 0;
    return `<div style="margin-top:${gap}px">${speaker}<div style="margin-left:72px">${lines}</div></div>`;
  });
  return turns.join("\n");
}
