import { spread } from "../base/collections";
import { LabError, quote } from "../base/errors";
import {
  checkPluginName,
  registeredPlugin,
  registerPlugin,
  verified,
  type PluginOptions,
} from "../config/plugins";
import type { RecipeInfo } from "../config/schema";

/** The CoT probability of the prompt at `progress` = index / n_prompts, before the shuffle. */
export type Recipe = (progress: number, info: RecipeInfo) => number;

const RECIPES: Record<string, Recipe> = {
  power_law: (progress, { scale, alpha, initial_prob, final_prob }) =>
    Math.min(scale * progress ** alpha + initial_prob, final_prob),
};

/** Makes `name` a `type` of the setting `cot_example_prob_recipe_info`. */
export function registerRecipe(name: string, recipe: Recipe, options?: PluginOptions): void {
  registerPlugin("recipe", name, recipe, options);
}

/** The probability of each of `count` prompts, in the recipe's own order. */
export function recipeSchedule(
  info: RecipeInfo,
  count: number,
  own = registeredPlugin("recipe", info.type),
): (index: number) => number {
  checkPluginName("recipe", info.type);
  const recipe = own
    ? verified<Recipe>(own, (call) => spread(count, 64).map((index) => call(index / count, info)))
    : RECIPES[info.type];
  return (index) => {
    const probability = recipe(index / count, info);
    if (probability >= 0 && probability <= 1) return probability;
    throw new LabError(
      `The recipe ${quote(info.type)} returned ${quote(probability)} at ${index / count}; it must return a number from 0 to 1.`,
    );
  };
}
