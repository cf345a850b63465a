import { range } from "../base/collections";
import { permutation } from "../generators/permutation";
import { Random } from "../generators/random";
import type { Structures } from "../generators/structure";
import { recipeSchedule } from "./recipes";

/** Decides which examples of each prompt show their chains, for tokens and words alike. */
export class Mixture {
  private readonly ownProbability: (index: number) => number;

  constructor(private readonly structures: Structures) {
    const { args, split, length } = structures;
    const recipe = args.cot_example_prob_recipe_info;
    if (!args.enable_cot) {
      this.ownProbability = () => 0;
    } else if (args.prompt_strategy === "cot" || args.prompt_strategy === "cot_special_token") {
      this.ownProbability = () => 1;
    } else if (split === "eval") {
      // Independent of the training mix, so that different recipes are scored on the same prompts.
      this.ownProbability = () => args.eval_cot_example_prob;
    } else if (recipe) {
      const schedule = recipeSchedule(recipe, length, args.plugin("recipe"));
      const shuffled = permutation(length, new Random("shuffle", args.seed));
      this.ownProbability = (index) => schedule(shuffled(index));
    } else {
      this.ownProbability = () => args.cot_example_prob ?? 0.5;
    }
  }

  /** The chance that an example of the prompt at `index` shows its chain. */
  probability(index: number): number {
    const stage = this.structures.args.curriculum[this.structures.stageOf(index)];
    return stage?.cot_example_prob ?? this.ownProbability(index);
  }

  coins(index: number, count: number): boolean[] {
    const probability = this.probability(index);
    const random = this.structures.stream("coins", index);
    return range(count).map(() => random.uniform() < probability);
  }
}
