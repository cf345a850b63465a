/** Every result is a list of flat rows. */

export type Cell = string | number | boolean | null;
export type Row = Record<string, Cell>;
