/** A task card: a named grid of settings and seeds, and the runs that it stands for. */
import { z } from "zod";
import { combinations, listOf } from "../base/collections";
import { check, LabError, messageOf, quote, unknownChoice } from "../base/errors";
import type { Cell, Row } from "../base/rows";
import { toJson } from "../base/stored";
import { Args } from "../config/args";
import { asNumber, choice, text, wholeOrList } from "../config/fields";
import type { Settings } from "../config/schema";
import { planEvaluation, type EvaluationOptions } from "../evaluation/plan";

const MOST_RUNS = 10_000;
const DEFAULT_SCALE = "laptop";
const KINDS = ["training", "coverage", "untuned", "attention"] as const;

export interface CardBody {
  /** Shared by all runs. */
  settings?: Settings;
  /** Every combination is run. A dotted key reaches inside a setting, and its last part names the column. */
  grid?: Record<string, unknown[]>;
  /** Named sets of settings that change together, crossed with the grid. The column is `arm`. */
  arms?: Record<string, Settings>;
  seeds?: number[];
  /** What to measure on each final model. The column is `evaluation`. */
  evaluations?: Record<string, EvaluationOptions>;
}

export interface Card extends CardBody {
  name: string;
  description?: string;
  /**
   * All but "training" train nothing. "coverage" measures each dataset's TokenCoverage, "untuned"
   * evaluates `pretrained_model` as it is, and "attention" reads its attention on a worked sum.
   */
  kind?: Job["kind"];
  /** Recording also copies to data/ the final models of the runs with these labels. */
  ships_model_of?: Row;
  /** Variants by name. A scale's `settings` add to the card's; its other parts replace the card's. */
  scales?: Record<string, CardBody>;
}

/** A scale, and changes on top of it, which combine as a scale's parts do. */
export interface CardChoice extends CardBody {
  scale?: string;
}

export interface Job {
  /** The columns that tell this run from the card's others. */
  labels: Row;
  args: Args;
  kind: (typeof KINDS)[number];
  evaluations: Record<string, EvaluationOptions>;
}

const mapping = <T extends z.ZodType>(value: T): z.ZodRecord<z.ZodString, T> =>
  z.record(z.string(), value, "a mapping");
const body = {
  settings: mapping(z.unknown()).nullish(),
  grid: mapping(z.array(z.unknown(), "a list of values").min(1, "a list of values")).nullish(),
  arms: mapping(mapping(z.unknown())).nullish(),
  seeds: wholeOrList(0, 2 ** 32 - 1).optional(),
  evaluations: mapping(mapping(z.unknown())).nullish(),
};
const cardSchema = z.strictObject(
  {
    name: text,
    description: text.nullish(),
    kind: choice(KINDS).default("training"),
    ships_model_of: mapping(z.unknown()).optional(),
    scales: mapping(z.strictObject(body, "a mapping")).optional(),
    ...body,
  },
  "a card",
);

export function expandCard(given: Card, { scale, ...changes }: CardChoice = {}): Job[] {
  const card = check(cardSchema, given) as Card & { kind: Job["kind"] };
  const layers = [card, scaleOf(card, scale), check(z.strictObject(body), changes) as CardBody];
  const { grid, arms, seeds, evaluations }: CardBody = Object.assign(
    {},
    ...layers.map(definedParts),
  );
  const settings: Settings = Object.assign({}, ...layers.map((layer) => layer.settings));
  if (card.kind === "untuned" && Object.keys(evaluations ?? {}).length === 0)
    throw new LabError(`${card.name} is of kind "untuned", which needs evaluations.`);
  if (seeds && (settings.seed !== undefined || grid?.seed))
    throw new LabError("The card has both seeds and seed; keep one.");
  // Otherwise the grid would silently overrule what the caller asked for.
  const overruled = Object.keys(changes.settings ?? {}).find((name) =>
    [grid, ...Object.values(arms ?? {})].some((part) => name in (part ?? {})),
  );
  if (overruled)
    throw new LabError(`The card varies ${overruled}; change it in grid or arms, not in settings.`);

  const axes: Record<string, unknown[]> = { ...(arms && { arm: Object.keys(arms) }), ...grid };
  axes.seed ??= listOf(seeds ?? new Args({ seed: settings.seed }).seed);
  checkAxes(axes);
  return combinations(axes).map(({ arm, ...point }) => {
    const labels = { ...(arms && { arm: arm as string }), ...labelsOf(point) };
    try {
      const args = new Args(
        Object.entries(point).reduce(withValue, { ...settings, ...arms?.[arm as string] }),
      );
      for (const options of Object.values(evaluations ?? {})) planEvaluation(args, options);
      return { labels, args, kind: card.kind, evaluations: evaluations ?? {} };
    } catch (error) {
      throw new LabError(`In ${card.name} at ${describe(labels)}: ${messageOf(error)}`);
    }
  });
}

export function describe(labels: Row): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");
}

function scaleOf({ name, scales = {} }: Card, scale?: string): CardBody {
  if (scale === undefined) return scales[DEFAULT_SCALE] ?? {};
  if (Object.hasOwn(scales, scale)) return scales[scale];
  const known = Object.keys(scales);
  throw new LabError(
    known.length > 0
      ? unknownChoice("scale", scale, known)
      : `scale is ${quote(scale)}, but ${name} has no scales.`,
  );
}

function definedParts(layer: CardBody): CardBody {
  return Object.fromEntries(Object.entries(layer).filter(([, part]) => part != null));
}

function checkAxes(axes: Record<string, unknown[]>): void {
  const count = Object.values(axes).reduce((product, values) => product * values.length, 1);
  if (count === 0 || count > MOST_RUNS) {
    throw new LabError(
      `The card has ${count} runs; it must have 1 to ${MOST_RUNS.toLocaleString("en")}.`,
    );
  }
  for (const [name, values] of Object.entries(axes)) {
    // A repeated seed would count twice in every interval.
    if (new Set(values.map(cellOf)).size < values.length)
      throw new LabError(`${name} is ${quote(values)}; its values must differ.`);
  }
}

function withValue(settings: Settings, [path, value]: [string, unknown]): Settings {
  const [name, ...inner] = path.split(".");
  const current = (settings as Record<string, Settings>)[name];
  return {
    ...settings,
    [name]: inner.length > 0 ? withValue(current ?? {}, [inner.join("."), value]) : value,
  };
}

function cellOf(value: unknown): Cell {
  return typeof value === "object" && value !== null ? toJson(value) : (asNumber(value) as Cell);
}

/** A column is named by the last part of its key, unless two keys end alike. */
function labelsOf(point: Record<string, unknown>): Row {
  const paths = Object.keys(point);
  const ending = (path: string): string => path.slice(path.lastIndexOf(".") + 1);
  const column = (path: string): string =>
    paths.filter((other) => ending(other) === ending(path)).length > 1 ? path : ending(path);
  return Object.fromEntries(paths.map((path) => [column(path), cellOf(point[path])]));
}
