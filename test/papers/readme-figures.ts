/** The README's figures, drawn from the recorded runs. Run this file to rewrite them. */
import { join } from "node:path";
import { plot, sweep, where } from "cot-icl-lab";

export const DOCS = join(import.meta.dirname, "..", "..", "docs");

const CURVES = { y: "accuracy", seeds: true, floor: "floor", blind: "blind", height: 300 };

export async function readmeFigures() {
  const recipe = where(await sweep("recipe"), { alpha: [0, 2], mode: "think" });
  return {
    "transition.svg": plot(await sweep("transition"), {
      ...CURVES,
      x: "step",
      color: "prompt_strategy",
      panel: "vocab_size",
      title: "Accuracy during training",
    }),
    "recipe.svg": plot(recipe, {
      ...CURVES,
      x: "dropped",
      color: "alpha",
      ceiling: "ceiling",
      yRange: [0, 1],
      title: "Forced to think, as chains leave the context",
    }),
  };
}

if (import.meta.main)
  for (const [name, figure] of Object.entries(await readmeFigures())) figure.save(join(DOCS, name));
