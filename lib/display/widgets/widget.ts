/** A widget is a function from settings to markup, run in the kernel first and then in the browser. */

export type Value = number | string;

export interface Control<T extends Value = Value> {
  label: string;
  /** Numbers make a slider, and names a row of radio buttons. */
  values: readonly T[];
  initial: T;
}

export interface Widget<State = Record<string, Value>> {
  controls: { [Name in keyof State]: Control<State[Name] & Value> };
  render(state: State): string;
}

/** What the browser gets: for each control, the position of its value. */
export interface WidgetPayload {
  name: string;
  positions: Record<string, number>;
}

export function stateAt(widget: Widget, positions: Record<string, number>): Record<string, Value> {
  const controls = Object.entries(widget.controls);
  return Object.fromEntries(controls.map(([name, { values }]) => [name, values[positions[name]]]));
}

export function wholeNumbers(
  label: string,
  min: number,
  max: number,
  initial: number,
): Control<number> {
  return { label, values: Array.from({ length: max - min + 1 }, (_, i) => min + i), initial };
}

/** The same first prompt, and so the same DAG, in every widget. */
export const PROMPT_CONTROL = wholeNumbers("Prompt", 0, 19, 0);
export const SIZES = { n_inputs: 4, n_parents: 2, chain_length: 3 };
