/** The safetensors format: the length of a JSON header, the header, then the tensors' raw bytes. */
import { closeSync, openSync, readSync, statSync, writeFileSync } from "node:fs";
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
import { LabError } from "../base/errors";
import { FORMAT_VERSION } from "../base/stored";
import {
  lazyArray,
  lazyTensor,
  ownedTensor,
  type FloatArrays,
  type StoredArray,
} from "../engine/program";
import * as raw from "../engine/raw-ops";

interface Entry {
  dtype: string;
  shape: number[];
  data_offsets: [number, number];
}

const PREFIX_BYTES = 8;
/** Node reads and writes less than 2 GiB in one call. */
const MOST_BYTES = 2 ** 30;
const NARROW_TYPES: Record<string, "bfloat16" | "float16"> = { BF16: "bfloat16", F16: "float16" };

export function writeSafetensors(path: string, tensors: FloatArrays): void {
  let end = 0;
  const entries = mapValues(tensors, ({ shape }): Entry => ({
    dtype: "F32",
    shape,
    data_offsets: [end, (end += 4 * tf.util.sizeFromShape(shape))],
  }));
  const json = JSON.stringify({
    __metadata__: { format: "pt", format_version: String(FORMAT_VERSION) },
    ...entries,
  });
  const header = Buffer.from(json + " ".repeat(-Buffer.byteLength(json) & 7));
  const prefix = BigUint64Array.of(BigInt(header.length));
  const file = openSync(path, "w");
  try {
    for (const part of [prefix, header]) writeFileSync(file, part);
    for (const { values } of Object.values(tensors))
      for (let at = 0; at < values.length; at += MOST_BYTES / 4)
        writeFileSync(file, values.subarray(at, at + MOST_BYTES / 4));
  } finally {
    closeSync(file);
  }
}

function checkReaches(path: string, end: number): void {
  const { size } = statSync(path);
  if (end > size)
    throw new LabError(`${path} is cut short: it has ${size} bytes and needs at least ${end}.`);
}

function readBytes(path: string, start: number, end: number, room = end - start): ArrayBuffer {
  checkReaches(path, end);
  const bytes = new Uint8Array(room);
  const file = openSync(path, "r");
  try {
    for (let done = 0; done < end - start;) {
      const part = bytes.subarray(done, Math.min(end - start, done + MOST_BYTES));
      done += readSync(file, part, 0, part.length, start + done);
    }
  } finally {
    closeSync(file);
  }
  return bytes.buffer;
}

/** The file's float32, bfloat16 and float16 tensors, all as float32. Each is read when it is used. */
export function openSafetensors(path: string): Record<string, StoredArray> {
  const dataStart = PREFIX_BYTES + Number(new BigUint64Array(readBytes(path, 0, PREFIX_BYTES))[0]);
  const header = Buffer.from(readBytes(path, PREFIX_BYTES, dataStart));
  const entries = JSON.parse(header.toString()) as Record<string, Entry>;
  delete entries.__metadata__;
  return mapValues(entries, ({ dtype, shape, data_offsets: [start, end] }, name) => {
    checkReaches(path, dataStart + end);
    const floats = (): Float32Array =>
      new Float32Array(
        readBytes(path, dataStart + start, dataStart + end, 4 * Math.ceil((end - start) / 4)),
      );
    if (dtype === "F32") {
      const array = lazyArray(shape, floats);
      return Object.assign(array, { load: () => ownedTensor({ shape, values: floats() }) });
    }
    const array = lazyTensor(shape, () => {
      if (!Object.hasOwn(NARROW_TYPES, dtype))
        throw new LabError(`${path}: ${name} has type ${dtype}; it must be F32, BF16 or F16.`);
      const flat = raw.widen(tf.tensor1d(floats()), NARROW_TYPES[dtype], [-1]);
      const size = tf.util.sizeFromShape(shape);
      return tf.reshape(flat.size === size ? flat : tf.slice(flat, 0, size), shape);
    });
    const isPaired = dtype === "BF16" && shape.length === 2 && shape[1] % 2 === 0;
    return Object.assign(array, isPaired && { pairs: lazyArray([shape[0], shape[1] / 2], floats) });
  });
}
