/** Reading option values. Only their form is settled here; the library's schemas check the rest. */
import "../files/origin";
import { InvalidArgumentError } from "commander";
import { Args } from "../config/args";
import { asNumber } from "../config/fields";
import { readMapping } from "../files/read-mapping";

export function wholeNumber(text: string): number {
  const value = asNumber(text) as number;
  if (Number.isSafeInteger(value) && value >= 0) return value;
  throw new InvalidArgumentError("It must be a whole number, 0 or more.");
}

export function positiveWholeNumber(text: string): number {
  if (wholeNumber(text) > 0) return wholeNumber(text);
  throw new InvalidArgumentError("It must be 1 or more.");
}

export function commaList(text: string): unknown[] {
  return text.split(",").map((part) => asNumber(part.trim()));
}

export function readArgs(path: string): Args {
  return new Args(readMapping(path));
}
