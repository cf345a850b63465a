/** What all stored JSON shares: a version, and a spelling of infinity. */
import { LabError, quote } from "./errors";

export const FORMAT_VERSION = 1;

/** Standard JSON. Infinities become the texts "Infinity" and "-Infinity", which the settings read back. */
export function toJson(value: unknown, indent?: number): string {
  const spelled = (_: string, each: unknown): unknown =>
    each === Infinity || each === -Infinity ? String(each) : each;
  // A replacer is several times slower, and without one an infinity shows as null.
  const plain = JSON.stringify(value, undefined, indent);
  return plain?.includes("null") ? JSON.stringify(value, spelled, indent) : plain;
}

/** The reverse, for one value. */
export function revived<T>(value: T): T | number {
  return value === "Infinity" || value === "-Infinity" ? Number(value) : value;
}

export function versioned<T extends object>(value: T): T & { format_version: number } {
  return { format_version: FORMAT_VERSION, ...value };
}

export function withoutVersion<T extends object>(stored: T, what: string): T {
  const { format_version: version, ...rest } = stored as { format_version?: unknown };
  if (version !== undefined && Number(version) !== FORMAT_VERSION) {
    throw new LabError(
      `${what} has format_version ${quote(version)}; this release reads version ${FORMAT_VERSION}.`,
    );
  }
  return rest as T;
}
