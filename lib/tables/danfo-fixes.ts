/**
 * Makes danfo's own methods right on frames with missing values, Infinity and any column names, as
 * pandas's are. danfo builds the frames that its methods return, so a subclass would not reach them.
 */
/* eslint-disable @typescript-eslint/no-explicit-any -- danfo's internals have no types. */
import { writeFileSync } from "node:fs";
import { max, min, sampleStandardDeviation, sampleVariance } from "simple-statistics";
import { listOf, range } from "../base/collections";
import { LabError } from "../base/errors";
import { isMissing } from "../base/rows";
import { revived, toJson } from "../base/stored";
import { csvOf } from "./csv";
import { formatFrame, textTable } from "./format";
import { checkColumns } from "./rows";

const internal = (path: string): any => require(`danfojs-node/dist/danfojs-base/${path}`);

const present = (values: any[]): any[] => values.filter((value) => !isMissing(value));

type Statistic = (values: number[]) => number;
const needing =
  (fewest: number, statistic: Statistic): Statistic =>
  (values) =>
    values.length < fewest ? NaN : statistic(values);
// Not a compensated sum, which turns Infinity into NaN.
const total: Statistic = (values) => values.reduce((a, b) => a + b, 0);

const STATISTICS: Record<string, Statistic> = {
  mean: (values) => total(values) / values.length,
  std: needing(2, sampleStandardDeviation),
  min: needing(1, min),
  median: needing(1, (values) => {
    const sorted = values.toSorted((a, b) => a - b);
    return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  }),
  max: needing(1, max),
  var: needing(2, sampleVariance),
};

const RUNNING: Record<string, (a: number, b: number) => number> = {
  sum: (a, b) => a + b,
  prod: (a, b) => a * b,
  min: Math.min,
  max: Math.max,
};

const statisticOf = (name: string, values: any[]): number =>
  STATISTICS[name](present(values).map(Number));

function running(name: string, values: any[]): number[] {
  let sofar: number | undefined;
  return values.map((value) =>
    isMissing(value) ? NaN : (sofar = sofar === undefined ? value : RUNNING[name](sofar, value)),
  );
}

/** Replaces methods. Each new one is given the frame, and then the old method bound to it. */
function override(
  owner: any,
  methods: Record<string, (self: any, old: any, ...args: any[]) => unknown>,
): void {
  for (const [name, method] of Object.entries(methods)) {
    const old = owner[name];
    owner[name] = function (...args: unknown[]): unknown {
      return method(this, old?.bind(this), ...args);
    };
  }
}

function dtypeOf(values: unknown[]): string {
  const given = present(values);
  const all = (test: (value: unknown) => boolean): boolean => given.length > 0 && given.every(test);
  if (all((value) => typeof value === "boolean")) return "boolean";
  if (all((value) => value instanceof Date)) return "datetime";
  if (given.some((value) => typeof value !== "number" && typeof value !== "boolean"))
    return "string";
  return values.every((value) => value === (Number(value) | 0)) ? "int32" : "float32";
}

/** In a column of numbers a missing value is NaN, which no comparison or sum takes for 0. */
function withNumbersRevived(rows: any[][]): any[][] {
  const isNumeric = rows[0].map((_, i) =>
    rows.every((row) => row[i] == null || typeof revived(row[i]) === "number"),
  );
  return rows.map((row) => row.map((cell, i) => (isNumeric[i] ? revived(cell ?? NaN) : cell)));
}

function mendLoading(NDframe: any, DataFrame: any, Utils: any): void {
  override(Utils, {
    inferDtype: (self, _, data) =>
      (Array.isArray(data[0]) ? self.transposeArray(data) : [data]).map(dtypeOf),
  });
  override(NDframe, {
    loadArrayIntoNdframe: (_, old, parts) =>
      old(
        Array.isArray(parts.data[0]) ? { ...parts, data: withNumbersRevived(parts.data) } : parts,
      ),
  });
  override(DataFrame, {
    // A column named like a method, as `head` and `index` are, is reached by `frame.column(name)`.
    $setInternalColumnDataProperty(self, old, column) {
      for (const name of column ? [column] : self.columns) if (!(name in self)) old(name);
    },
  });
}

function mendStatistics(DataFrame: any, Series: any): void {
  const lines = (self: any, axis = 1): { values: any[][]; index: unknown[] } => ({
    values: self.$getDataArraysByAxis(axis),
    index: axis === 0 ? self.columns : self.index,
  });
  const hasText = (self: any): boolean => self.dtypes.includes("string");
  for (const name of Object.keys(STATISTICS)) {
    // The old methods refuse text.
    override(Series.prototype, {
      [name]: (self, old) => (hasText(self) ? old() : statisticOf(name, self.values)),
    });
    override(DataFrame.prototype, {
      [name](self, old, options) {
        if (hasText(self)) return old(options);
        const { values, index } = lines(self, options?.axis);
        return new Series(
          values.map((line) => statisticOf(name, line)),
          { index },
        );
      },
    });
  }
  const replaced = (self: any, values: unknown[], inplace: boolean): unknown => {
    const target = inplace ? self : self.copy();
    target.$setValues(values);
    return inplace ? undefined : target;
  };
  override(Series.prototype, {
    cumOps: (self, old, name, options) =>
      hasText(self)
        ? old(name, options)
        : replaced(self, running(name, self.values), options.inplace),
    argMax: (self) => self.values.indexOf(self.max()),
    argMin: (self) => self.values.indexOf(self.min()),
    boolOps: (self, old, other, name) =>
      old(typeof other === "boolean" ? self.values.map(() => other) : other, name),
    valueCounts(self) {
      const groups = Map.groupBy(present(self.values), (value) => value);
      return new Series(
        [...groups.values()].map(({ length }) => length),
        { index: [...groups.keys()] },
      );
    },
  });
  override(DataFrame.prototype, {
    cumOps(self, old, name, axis, inplace) {
      if (hasText(self)) return old(name, axis, inplace);
      const results = lines(self, axis).values.map((line) => running(name, line));
      return replaced(
        self,
        axis === 0
          ? self.values.map((_: unknown, i: number) => results.map((line) => line[i]))
          : results,
        inplace,
      );
    },
    describe(self) {
      const columns = self.columns.filter((_: string, i: number) => self.dtypes[i] !== "string");
      const described = columns.map((name: string) => self.column(name).describe());
      const index = described[0]?.index;
      return new DataFrame(
        index?.map((_: string, i: number) => described.map(({ values }: any) => values[i])),
        { columns, index },
      );
    },
  });
}

function mendGrouping(DataFrame: any, Groupby: any): void {
  // danfo joins a group's values with "-", so those in the values are escaped.
  const keyOf = (values: unknown[]): string =>
    values.map((value) => String(value).replaceAll("-", "\\-")).join("-");
  override(DataFrame, {
    groupby(self, old, columns) {
      checkColumns([Object.fromEntries(self.columns.map((name: string) => [name, null]))], columns);
      return old(columns);
    },
  });
  override(Groupby, {
    group(self) {
      const valuesIn = (row: unknown[]): unknown[] => self.colIndex.map((i: number) => row[i]);
      for (const [key, rows] of Map.groupBy(self.data as unknown[][], (row) =>
        keyOf(valuesIn(row)),
      )) {
        self.keyToValue[key] = valuesIn(rows[0]);
        self.colDict[key] = Object.fromEntries(
          self.columnName.map((name: string, i: number) => [name, rows.map((row) => row[i])]),
        );
      }
      return self;
    },
    getGroup: (_, old, values) => old([keyOf(values)]),
    groupMathLog(_, old, values, name) {
      if (name in STATISTICS) return [statisticOf(name, values)];
      if (name.startsWith("cum")) return running(name.slice(3), values);
      if (name === "sum") return [total(present(values))];
      return present(values).length > 0 || name === "count" ? old(present(values), name) : [NaN];
    },
  });
}

/** danfo takes a mask's labels for positions, so a second filter, or one after a sort, picks other rows. */
function mendMasks(indexing: any): void {
  override(indexing, {
    _iloc(_, old, parts) {
      const rows = Array.isArray(parts.rows) ? parts.rows : parts.rows?.values;
      if (typeof rows?.[0] !== "boolean") return old(parts);
      const [{ length }, count] = [rows, parts.ndFrame.shape[0]];
      if (length !== count)
        throw new LabError(
          `The condition has ${length} rows, and the frame that it filters ${count}.`,
        );
      return old({ ...parts, rows: range(count).filter((place) => rows[place]) });
    },
  });
}

function mendSorting(Utils: any): void {
  const missingLast = (
    sort: (items: any[]) => any[],
    items: any[],
    valueOf: (item: any) => unknown,
  ): any[] => [
    ...sort(items.filter((item) => !isMissing(valueOf(item)))),
    ...items.filter((item) => isMissing(valueOf(item))),
  ];
  override(Utils, {
    sortObj: (_, old, items, ascending) =>
      missingLast(
        (rest) => old(rest, ascending),
        items,
        ({ value }) => value,
      ),
    sortArrayByIndex: (_, old, places, values, dtype) =>
      missingLast(
        (rest) =>
          old(
            rest,
            rest.map((at) => values[at]),
            dtype,
          ),
        places,
        (at) => values[at],
      ),
  });
}

function mendOutput(NDframe: any, frames: any[]): void {
  const io = {
    csv: internal("io/node/io.csv"),
    json: internal("io/node/io.json"),
    excel: internal("io/node/io.excel"),
  };
  const saved = (text: string, path: string | undefined, extension: string): string | void =>
    path === undefined
      ? text
      : writeFileSync(path.endsWith(extension) ? path : path + extension, text);
  override(io.csv, {
    $toCSV: (_, __, frame, { filePath, sep, header = true } = {}) =>
      saved(
        csvOf([...(header ? [frame.columns] : []), ...frame.values.map(listOf)], sep),
        filePath,
        ".csv",
      ),
    $readCSV: (_, old, path, options) => old(path, { skipEmptyLines: true, ...options }),
  });
  override(io.json, {
    $toJSON(_, old, frame, { filePath, ...options } = {}) {
      return filePath === undefined
        ? old(frame, options)
        : saved(toJson(old(frame, options)), filePath, ".json");
    },
  });
  // In a frame that a method returned, these only throw.
  override(NDframe, {
    toCSV: (self, _, options) => io.csv.$toCSV(self, options),
    toJSON: (self, _, options) => io.json.$toJSON(self, typeof options === "object" ? options : {}),
    toExcel: (self, _, options) => io.excel.$toExcel(self, options),
  });
  for (const frame of frames) {
    override(frame, {
      // danfo cuts long numbers short, exponent and all, and throws on control characters.
      toString(self: any) {
        const [shown, count] = [self.config.getMaxRow, self.values.length];
        return (
          textTable(formatFrame(self, shown)) +
          (count > shown ? `\nThe first ${shown} of ${count} rows.` : "")
        );
      },
      plot() {
        throw new LabError(
          'danfo plots only in a browser. Use plot(frame, { x, y, title }) from "cot-icl-lab".',
        );
      },
    });
  }
}

/** Call it once, before any frame is made. */
export function mendDanfo(): void {
  // In the order of danfo's own index, which its circular imports need.
  const { NDframe, DataFrame, Series, Utils } = internal("index");
  mendLoading(NDframe.prototype, DataFrame.prototype, Utils.prototype);
  mendStatistics(DataFrame, Series);
  mendGrouping(DataFrame.prototype, internal("aggregators/groupby").default.prototype);
  mendMasks(internal("core/indexing"));
  mendSorting(Utils.prototype);
  mendOutput(NDframe.prototype, [DataFrame.prototype, Series.prototype]);
}
