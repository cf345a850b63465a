/** The interactive figures. Each takes the first positions of its controls. */
import { LabError, quote, unknownChoice } from "../base/errors";
import { valueLabel } from "../tables/format";
import { embed, svgImage } from "./embed";
import { display } from "./notebook";
import { WIDGETS } from "./widgets/catalog";
import type { ChainTokenState } from "./widgets/chain-token";
import type { DagState } from "./widgets/dag";
import type { HybridPromptState } from "./widgets/hybrid-prompt";
import type { RecipeState } from "./widgets/recipe";
import { stateAt, type Value, type Widget } from "./widgets/widget";
import type { WordsState } from "./widgets/words";

function positionsOf(
  { controls }: Widget,
  given: Partial<Record<string, Value>>,
): Record<string, number> {
  const names = Object.keys(controls);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined) throw new LabError(unknownChoice("A control", unknown, names));
  const positions = Object.entries(controls).map(([name, { values, initial }]) => {
    const position = values.indexOf(given[name] ?? initial);
    if (position >= 0) return [name, position];
    throw new LabError(`${name} is ${quote(given[name])}; it must be one of ${values.join(", ")}.`);
  });
  return Object.fromEntries(positions);
}

/** An image cannot take the page's text colour, so it gets a white background. */
function withImages(html: string): string {
  return html.replace(/<svg aria-label="([^"]*)"(.*?<\/svg>)/gs, (_, description, rest) =>
    svgImage(`<svg style="background:#fff"${rest}`, description),
  );
}

function explore(name: string, given: Partial<Record<string, Value>>): void {
  const widget = WIDGETS[name];
  const positions = positionsOf(widget, given);
  const state = stateAt(widget, positions);
  const settings = Object.entries(widget.controls)
    .map(([setting, { label }]) => `${label}: ${valueLabel(state[setting])}`)
    .join(" · ");
  const fallback = `<p><i>${settings}</i></p>${withImages(widget.render(state))}`;
  display({
    "text/html": embed("cot-icl-widget", { name, positions }, fallback),
    "text/plain": `Interactive figure: ${name} (${settings})`,
  });
}

/** A prompt's DAG, with sliders for N, M and C. */
export function exploreDag(start: Partial<DagState> = {}): void {
  explore("dag", start);
}

/** One chain token, step by step: E, H, the mean, σ and the argmax. */
export function exploreChainToken(start: Partial<ChainTokenState> = {}): void {
  explore("chain token", start);
}

/** The same DAG in words, beside its chat framing. */
export function exploreWords(start: Partial<WordsState> = {}): void {
  explore("words", start);
}

/** A hybrid prompt, as tokens or as a chat, with a slider for its CoT probability. */
export function explorePrompt(start: Partial<HybridPromptState> = {}): void {
  explore("hybrid prompt", start);
}

/** The CoT-Recipe's dataset as it is built, and after the shuffle. */
export function exploreRecipe(start: Partial<RecipeState> = {}): void {
  explore("recipe", start);
}
