import type { Card } from "../card";
export const CARDS: Card[] = [];
