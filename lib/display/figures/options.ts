/** Which columns of a tidy table go where in a figure. */
export interface PlotOptions {
  x: string;
  /** Drawn as its mean across `seed`, with a 95% band. */
  y: string;
  /** A colour for each value of this column. */
  color?: string;
  /** A line style for each value of this column. */
  dash?: string;
  /** A panel for each value of this column, side by side. */
  panel?: string;
  /** A row of panels for each value of this column. */
  row?: string;
  title: string;
  xLabel?: string;
  yLabel?: string;
  /** What is reached without learning: a column or a number, drawn dotted. */
  floor?: string | number;
  floorLabel?: string;
  /** The best that can be reached: a column or a number, drawn dashed. */
  ceiling?: string | number;
  ceilingLabel?: string;
  /** Default: `line`. A `scatter` shows every row as it is, without averaging. */
  kind?: "line" | "bar" | "scatter";
  logX?: boolean;
  logY?: boolean;
  yRange?: [number, number] | number[];
}
