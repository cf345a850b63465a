import type { Card } from "../card";
import { generalization, mixedLengths, recipe, recipeDepths } from "./recipe";

export const CARDS: Card[] = [recipe, recipeDepths, generalization, mixedLengths];
