import { chainTokenWidget } from "./chain-token";
import { dagWidget } from "./dag";
import { hybridPromptWidget } from "./hybrid-prompt";
import { recipeWidget } from "./recipe";
import type { Widget } from "./widget";
import { wordsWidget } from "./words";

/** By the name under which a saved output asks for them. */
export const WIDGETS: Record<string, Widget> = {
  dag: dagWidget,
  "chain token": chainTokenWidget,
  words: wordsWidget,
  "hybrid prompt": hybridPromptWidget,
  recipe: recipeWidget,
};
