import type { Card } from "../../sweeps/card";
import * as chainOfThought from "./chain-of-thought";
import * as coverage from "./coverage";
import * as pretrained from "./pretrained";
import * as recipe from "./recipe";

/** The papers' experiments. */
export const CARDS: Card[] = [coverage, chainOfThought, recipe, pretrained].flatMap(Object.values);
