// Node's iterator helpers, for the compiler of cells, whose iterators do not know of them.
interface IteratorHelpers<T> {
  map<U>(to: (value: T, index: number) => U): IterableIterator<U>;
  flatMap<U>(to: (value: T, index: number) => Iterable<U>): IterableIterator<U>;
  filter(keep: (value: T, index: number) => unknown): IterableIterator<T>;
  take(count: number): IterableIterator<T>;
  drop(count: number): IterableIterator<T>;
  reduce<U = T>(add: (sofar: U, value: T, index: number) => U, first?: U): U;
  toArray(): T[];
  forEach(visit: (value: T, index: number) => void): void;
  some(test: (value: T, index: number) => unknown): boolean;
  every(test: (value: T, index: number) => unknown): boolean;
  find(test: (value: T, index: number) => unknown): T | undefined;
}
interface IterableIterator<T> extends IteratorHelpers<T> {}
interface Generator<T> extends IteratorHelpers<T> {}
