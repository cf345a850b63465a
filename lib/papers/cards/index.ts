import type { Card } from "../../sweeps/card";
import * as beyond from "./beyond";
import * as chainOfThought from "./chain-of-thought";
import * as coverage from "./coverage";
import * as pretrained from "./pretrained";
import { RECIPE_CARDS } from "./recipe";

/** The papers' experiments. */
export const CARDS: Card[] = [coverage, chainOfThought, RECIPE_CARDS, pretrained, beyond].flatMap(
  Object.values,
);
