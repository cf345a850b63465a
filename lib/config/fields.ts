/** Schemas of single values. Each one's error text says what is allowed, for messages and docs. */
import { z } from "zod";
import { isPlainObject, listOf } from "../base/collections";
import { revived, toJson } from "../base/stored";

const DECIMAL = /^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const INFINITY = /^\+?(\.?inf|infinity|∞)$/i;
const TRUTH: Record<string, boolean> = {
  true: true,
  yes: true,
  on: true,
  false: false,
  no: false,
  off: false,
};

/** Reads the text of a number, quoted or grouped as in `3_200_000`. Anything else is left alone. */
export function asNumber(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const text = value.trim();
  if (INFINITY.test(text)) return Infinity;
  return DECIMAL.test(text) ? Number(text.replaceAll("_", "")) : value;
}

export type Field<T, Given = T> = z.ZodType<T, Given>;

/** Any text may be given, as that in a plain `const` has no narrower type. Editors still offer the names. */
export type Named<Names> = Names | (string & {});

export function field<T>(
  allowed: string,
  accepts: (value: unknown) => boolean,
  read: (value: unknown) => unknown = (value) => value,
): Field<T> {
  return z.preprocess(read, z.custom<T>(accepts, allowed)).meta({ allowed }) as Field<T>;
}

export function number(allowed: string, accepts: (value: number) => boolean): Field<number> {
  return field(allowed, (value) => typeof value === "number" && accepts(value), asNumber);
}

function isWhole(value: unknown, min: number, max: number): boolean {
  return Number.isInteger(value) && (value as number) >= min && (value as number) <= max;
}

function wholeRange(min: number, max: number): string {
  return `a whole number from ${min} to ${max.toLocaleString("en")}`;
}

export function whole(min: number, max: number): Field<number> {
  return number(wholeRange(min, max), (value) => isWhole(value, min, max));
}

export function wholeOrList(
  min: number,
  max: number,
): Field<number | number[], number | readonly number[]> {
  return field<number | number[]>(
    `${wholeRange(min, max)}, or a list of them`,
    (value) => listOf(value).length > 0 && listOf(value).every((each) => isWhole(each, min, max)),
    (value) => (Array.isArray(value) ? value.map(asNumber) : asNumber(value)),
  );
}

/** Reads one of `names` whatever its case and the spaces around it. Anything else is left alone. */
function spelledAs(names: readonly string[]): (value: unknown) => unknown {
  return (value) =>
    names.find((name) => typeof value === "string" && name === value.trim().toLowerCase()) ?? value;
}

/** A built-in name, or one that the user may have registered. */
export function nameOr<Name extends string>(builtIn: readonly Name[]): Field<string, Named<Name>> {
  return field("text", (value) => typeof value === "string", spelledAs(builtIn));
}

export function choice<const Names extends readonly [string, ...string[]]>(
  names: Names,
): Field<Names[number], Named<Names[number]>> {
  const allowed = `one of ${names.join(", ")}`;
  return z.preprocess(spelledAs(names), z.enum(names, allowed)).meta({ allowed }) as Field<
    Names[number]
  >;
}

export const positive = number("a number above 0", (value) => value > 0 && value < Infinity);
export const nonNegative = number("a number, 0 or more", (value) => value >= 0 && value < Infinity);
export const probability = number("a number from 0 to 1", (value) => value >= 0 && value <= 1);
export const belowOne = number("a number from 0 to below 1", (value) => value >= 0 && value < 1);
const isText = (value: unknown): boolean => typeof value === "string" && value !== "";
export const text = field<string>("text", isText);
export const trimmedText = field<string>("text", isText, (value) =>
  typeof value === "string" ? value.trim() : value,
);
export const flag = field<boolean>(
  "true or false",
  (value) => typeof value === "boolean",
  (value) => (typeof value === "string" ? (TRUTH[value.trim().toLowerCase()] ?? value) : value),
);

function isStorable(value: unknown): boolean {
  if (Array.isArray(value)) return [...value].every(isStorable);
  if (isPlainObject(value)) return Object.values(value).every(isStorable);
  if (typeof value === "number") return !Number.isNaN(value);
  return value === null || typeof value === "string" || typeof value === "boolean";
}

/** The value that would come back from a stored file. */
function asStored(value: unknown): unknown {
  const given = asNumber(value);
  if (!isStorable(given)) return given;
  return JSON.parse(toJson(given), (_, each) => revived(each));
}

/** A value of the user's own. It has to survive JSON, which keys and stores its run. */
export const ownValue = field<unknown>(
  "made of numbers other than NaN, text, true, false, null, lists and mappings",
  (value) => value === undefined || isStorable(value),
  asStored,
);

export function oneOrMore<T, Given>(item: Field<T, Given>): Field<T[], Given | readonly Given[]> {
  return z.preprocess((value) => listOf(value), z.array(item).min(1, "a non-empty list")) as Field<
    T[],
    Given | readonly Given[]
  >;
}
