/** Small helpers for lists and records. */

export function range(count: number): number[] {
  const numbers: number[] = [];
  for (let i = 0; i < count; i++) numbers.push(i);
  return numbers;
}

export function listOf<T>(value: T | readonly T[]): T[] {
  return Array.isArray(value) ? value : [value as T];
}

export function largest(sizes: number | readonly number[]): number {
  return Math.max(...listOf(sizes));
}

export function mapValues<A, B>(
  record: Record<string, A>,
  map: (value: A, key: string) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

export function combinations<T>(choices: Record<string, T[]>): Record<string, T>[] {
  return Object.entries(choices).reduce<Record<string, T>[]>(
    (sofar, [name, values]) =>
      sofar.flatMap((rest) => values.map((value) => ({ ...rest, [name]: value }))),
    [{}],
  );
}

export function* chunkedIndices(count: number, size = 512): Generator<number[]> {
  for (let start = 0; start < count; start += size)
    yield range(Math.min(size, count - start)).map((i) => start + i);
}

/** In any realm. Arrays, maps and instances of classes are not. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  const prototype = typeof value === "object" && value !== null && Object.getPrototypeOf(value);
  return prototype === null || (prototype !== false && Object.getPrototypeOf(prototype) === null);
}

/** Up to `count` of the numbers below `limit`, evenly spread, the first and the last among them. */
export function spread(limit: number, count: number): number[] {
  const size = Math.min(limit, count);
  return range(size).map((i) => Math.round((i * (limit - 1)) / Math.max(1, size - 1)));
}

/** Remembers `make`'s result for each key. */
export function memo<T>(): (key: string, make: () => T) => T {
  const known = new Map<string, T>();
  return (key, make) => {
    if (!known.has(key)) known.set(key, make());
    return known.get(key)!;
  };
}
