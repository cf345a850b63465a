/** The safetensors format: the length of a JSON header, the header, then the tensors' raw bytes. */
import { closeSync, openSync, readSync, statSync, writeFileSync } from "node:fs";
import { mapValues } from "../base/collections";
import { LabError } from "../base/errors";
import { FORMAT_VERSION } from "../base/stored";
import { lazyArray, type FloatArrays } from "../engine/program";

interface Entry {
  dtype: string;
  shape: number[];
  data_offsets: [number, number];
}

const PREFIX_BYTES = 8;

export function writeSafetensors(path: string, tensors: FloatArrays): void {
  let end = 0;
  const entries = mapValues(tensors, ({ shape, values }): Entry => ({
    dtype: "F32",
    shape,
    data_offsets: [end, (end += values.byteLength)],
  }));
  const json = JSON.stringify({
    __metadata__: { format: "pt", format_version: String(FORMAT_VERSION) },
    ...entries,
  });
  const header = Buffer.from(json + " ".repeat(-Buffer.byteLength(json) & 7));
  const prefix = BigUint64Array.of(BigInt(header.length));
  const file = openSync(path, "w");
  try {
    for (const part of [prefix, header, ...Object.values(tensors).map(({ values }) => values)])
      writeFileSync(file, part);
  } finally {
    closeSync(file);
  }
}

/** The float32 bits of each 16-bit value. */
const WIDENINGS: Record<string, (half: number) => number> = {
  BF16: (half) => half << 16,
  F16(half) {
    const [exponent, fraction] = [(half >> 10) & 31, half & 1023];
    const finite = exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
    const size = exponent < 31 ? finite : fraction ? NaN : Infinity;
    return new Uint32Array(Float32Array.of(half >> 15 ? -size : size).buffer)[0];
  },
};
const wideningTables: Record<string, Uint32Array> = {};

function widened(halves: Uint16Array, dtype: string): Float32Array {
  const table = (wideningTables[dtype] ??= new Uint32Array(2 ** 16).map((_, half) =>
    WIDENINGS[dtype](half),
  ));
  const bits = new Uint32Array(halves.length);
  for (let i = 0; i < bits.length; i++) bits[i] = table[halves[i]];
  return new Float32Array(bits.buffer);
}

function checkReaches(path: string, end: number): void {
  const { size } = statSync(path);
  if (end > size)
    throw new LabError(`${path} is cut short: it has ${size} bytes and needs at least ${end}.`);
}

function readBytes(path: string, start: number, end: number): ArrayBuffer {
  checkReaches(path, end);
  const bytes = new Uint8Array(end - start);
  const file = openSync(path, "r");
  try {
    for (let done = 0; done < bytes.length;)
      done += readSync(file, bytes, done, Math.min(bytes.length - done, 2 ** 30), start + done);
  } finally {
    closeSync(file);
  }
  return bytes.buffer;
}

/** The file's float32, bfloat16 and float16 tensors, all as float32. Each is read when it is used. */
export function openSafetensors(path: string): FloatArrays {
  const dataStart = PREFIX_BYTES + Number(new BigUint64Array(readBytes(path, 0, PREFIX_BYTES))[0]);
  const header = Buffer.from(readBytes(path, PREFIX_BYTES, dataStart));
  const entries = JSON.parse(header.toString()) as Record<string, Entry>;
  delete entries.__metadata__;
  return mapValues(entries, ({ dtype, shape, data_offsets: [start, end] }, name) => {
    if (dtype !== "F32" && !(dtype in WIDENINGS))
      throw new LabError(`${path}: ${name} has type ${dtype}; it must be F32, BF16 or F16.`);
    checkReaches(path, dataStart + end);
    return lazyArray(shape, () => {
      const bytes = readBytes(path, dataStart + start, dataStart + end);
      return dtype === "F32" ? new Float32Array(bytes) : widened(new Uint16Array(bytes), dtype);
    });
  });
}
