/** Okabe and Ito's colour-blind-safe colours, in an order that reads on white and on black. */
export const PALETTE = [
  "#0a7fc2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#b8a900",
  "#8a6fd1",
];

export const GREY = "#8c8c8c";

export const ROLE_COLORS = {
  input: PALETTE[0],
  thought: PALETTE[4],
  answer: PALETTE[2],
  marker: GREY,
};

export type Role = keyof typeof ROLE_COLORS;

export const FONT = "Helvetica, Arial, sans-serif";

/** A see-through colour, on which the text of either theme stays readable. */
export function tint(color: string, opacity: number): string {
  const channels = [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16));
  return `rgba(${channels.join(",")},${Number(opacity.toFixed(2))})`;
}

/** These values have the same colour in every figure, whichever others it shows. */
const FIXED_ORDERS = new Map<string | undefined, unknown[]>([
  ["alpha", [0, 2, 1, 0.5, Infinity]],
  [
    "prompt_strategy",
    ["cot", "standard", "hybrid_special_token", "cot_special_token", "standard_special_token"],
  ],
  ["mode", ["think", "answer", "free"]],
]);

/** The colour of one of a column's values. */
export function colorOf(column: string | undefined, values: unknown[], value: unknown): string {
  const order = [...new Set([...(FIXED_ORDERS.get(column) ?? []), ...values])];
  // A long sweep of other values needs the colours of those that it lacks.
  const used =
    order.length > PALETTE.length ? order.filter((each) => values.includes(each)) : order;
  return PALETTE[used.indexOf(value) % PALETTE.length];
}
