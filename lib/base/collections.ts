/** Small helpers for lists and records. */

export function range(count: number): number[] {
  const numbers: number[] = [];
  for (let i = 0; i < count; i++) numbers.push(i);
  return numbers;
}

export function listOf<T>(value: T | T[]): T[] {
  return Array.isArray(value) ? value : [value];
}

export function largest(sizes: number | number[]): number {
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
