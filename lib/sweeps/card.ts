/** A task card: a named grid of settings and seeds, and the runs that it stands for. */
import { z } from "zod";
import { checkAnalysis, type AnalysisRequest } from "../analysis/catalog";
import { combinations, listOf } from "../base/collections";
import { check, checkNesting, LabError, messageOf, quote, unknownChoice } from "../base/errors";
import { cellOf, type Cell, type Row } from "../base/rows";
import { Args } from "../config/args";
import { asNumber, choice, text, wholeOrList, type Named } from "../config/fields";
import type { Settings } from "../config/schema";
import { planEvaluation, type EvaluationOptions } from "../evaluation/plan";
import type { Filter } from "../tables/rows";

const MOST_RUNS = 10_000;
export const DEFAULT_SCALE = "laptop";
const KINDS = ["training", "coverage", "untuned", "attention"] as const;

export interface CardBody {
  /** Shared by all runs. */
  settings?: Settings;
  /** Every combination is run. A dotted key reaches inside a setting, and its last part names the column. */
  grid?: Record<string, unknown[]>;
  /** Named sets of settings that change together, crossed with the grid. The column is `arm`. */
  arms?: Record<string, Settings>;
  seeds?: number[];
  /** What to measure on each final model: evaluations, or analyses. The column is `evaluation`. */
  evaluations?: Record<string, EvaluationOptions | AnalysisRequest | { analysis: string }>;
}

export interface Card extends CardBody {
  name: string;
  description?: string;
  /**
   * All but "training" train nothing. "coverage" measures each dataset's TokenCoverage, "untuned"
   * evaluates `pretrained_model` as it is, and "attention" reads its attention on a worked sum.
   */
  kind?: Named<Job["kind"]>;
  /** Recording also copies to data/ the final models of the runs with these labels. */
  ships_model_of?: Filter;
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
  /** If the card has scales. */
  scale?: string;
  args: Args;
  kind: (typeof KINDS)[number];
  evaluations: Record<string, EvaluationOptions | AnalysisRequest>;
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
  checkNesting([given, changes], "The card");
  const card = check(cardSchema, given) as Card & { kind: Job["kind"] };
  const layers = [
    card,
    scaleOf(card, scale),
    check(z.strictObject(body), changes, "option") as CardBody,
  ];
  const {
    grid,
    arms,
    seeds,
    evaluations,
  }: Omit<CardBody, "evaluations"> & Partial<Pick<Job, "evaluations">> = Object.assign(
    {},
    ...layers.map(definedParts),
  );
  const settings: Settings = Object.assign({}, ...layers.map((layer) => layer.settings));
  if (card.kind === "untuned" && Object.keys(evaluations ?? {}).length === 0)
    throw new LabError(`${card.name} is of kind "untuned", which needs evaluations.`);
  if (evaluations && "training" in evaluations)
    throw new LabError(
      'An evaluation cannot be named "training", which is the name of the curves.',
    );
  checkNothingOverruled(changes.settings ?? {}, { grid, arms });
  const armsSet = (path: string): boolean =>
    Object.values(arms ?? {}).some((arm) => holds(arm, path));
  if (seeds && (settings.seed !== undefined || grid?.seed || armsSet("seed")))
    throw new LabError("The card has both seeds and seed; keep one.");

  const axes: Record<string, unknown[]> = {
    ...(arms && { arm: Object.keys(arms) }),
    ...grid,
    ...(seeds && { seed: listOf(seeds) }),
  };
  checkAxes(axes);
  const chosen = scale ?? (card.scales?.[DEFAULT_SCALE] && DEFAULT_SCALE);
  return combinations(axes).map(({ arm, ...point }) => {
    const labels: Row = { ...(arms && { arm: arm as string }), ...labelsOf(point) };
    try {
      const args = new Args(
        Object.entries(point).reduce(withSetting, { ...settings, ...arms?.[arm as string] }),
      );
      for (const options of Object.values(evaluations ?? {}))
        if ("analysis" in options) checkAnalysis(options);
        else planEvaluation(args, options);
      // The seed comes last, which marks where the card's own columns end.
      delete labels.seed;
      return {
        labels: { ...labels, seed: args.seed },
        scale: chosen,
        args,
        kind: card.kind,
        evaluations: evaluations ?? {},
      };
    } catch (error) {
      throw new LabError(`In ${card.name} at ${describe(labels)}: ${messageOf(error)}`);
    }
  });
}

/** Whether these settings give a value for a dotted path. */
function holds(settings: Settings, path: string): boolean {
  return (
    path.split(".").reduce<unknown>((inner, name) => Object(inner)[name], settings) !== undefined
  );
}

/** The grid overrules the arms, and both overrule the caller's settings. Neither may do so in silence. */
function checkNothingOverruled(asked: Settings, { grid = {}, arms = {} }: CardBody): void {
  const paths = Object.keys(grid);
  const overruled = [...paths, ...Object.values(arms).flatMap(Object.keys)].find((path) =>
    holds(asked, path),
  );
  if (overruled)
    throw new LabError(`The card varies ${overruled}; change it in grid or arms, not in settings.`);
  for (const path of paths) {
    const arm = Object.keys(arms).find((name) => holds(arms[name], path));
    if (arm)
      throw new LabError(`The arm ${quote(arm)} sets ${path}, and so does the grid; keep one.`);
    const inner = paths.find((other) => other.startsWith(`${path}.`));
    if (
      inner &&
      grid[path].some(
        (value) => holds({ [path]: value }, inner) || paths.indexOf(inner) < paths.indexOf(path),
      )
    )
      throw new LabError(`The grid sets ${inner}, and then again within ${path}; keep one.`);
  }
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
    if (new Set(values.map(labelOf)).size < values.length)
      throw new LabError(`${name} is ${quote(values)}; its values must differ.`);
  }
}

function withSetting(settings: Settings, [path, value]: [string, unknown]): Settings {
  const [name, ...inner] = path.split(".");
  const current = (settings as Record<string, Settings>)[name];
  return {
    ...settings,
    [name]: inner.length > 0 ? withSetting(current ?? {}, [inner.join("."), value]) : value,
  };
}

function labelOf(value: unknown): Cell {
  return cellOf(asNumber(value));
}

/** A column is named by the last part of its key, unless two keys end alike. */
function labelsOf(point: Record<string, unknown>): Row {
  const paths = Object.keys(point);
  const ending = (path: string): string => path.slice(path.lastIndexOf(".") + 1);
  const column = (path: string): string =>
    paths.filter((other) => ending(other) === ending(path)).length > 1 ? path : ending(path);
  return Object.fromEntries(paths.map((path) => [column(path), labelOf(point[path])]));
}
