/** Writes a graph as a SavedModel, the one form in which tfjs-node's binding accepts a graph. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "protobufjs";
import { ATTR, backend, type Attr, type Values } from "./backend";

/** The fields that we write, with TensorFlow's field numbers. */
const SCHEMA = `
  syntax = "proto3";
  message Shape { message Dim { int64 size = 1; } repeated Dim dim = 2; }
  message Tensor { int32 dtype = 1; Shape shape = 2; bytes content = 4; }
  message List { repeated int64 i = 3; repeated float f = 4; repeated bool b = 5; }
  message AttrValue {
    oneof value {
      List list = 1; string s = 2; int64 i = 3; float f = 4; bool b = 5; int32 type = 6;
      Shape shape = 7; Tensor tensor = 8;
    }
  }
  message Node { string name = 1; string op = 2; repeated string input = 3; map<string, AttrValue> attr = 5; }
  message Versions { int32 producer = 1; }
  message Graph { repeated Node node = 1; Versions versions = 4; }
  message MetaInfo { repeated string tags = 4; }
  message MetaGraph { MetaInfo info = 1; Graph graph = 2; }
  message SavedModel { int64 version = 1; repeated MetaGraph graphs = 2; }
`;
const GRAPH_VERSION = 1000;
const TAG = "serve";

export type AttrValues = Record<string, object>;

export interface GraphNode {
  name: string;
  op: string;
  /** `name:output` for data, `^name` for order alone. */
  input: string[];
  attr: AttrValues;
}

export function shapeValue(shape: number[]): { shape: object } {
  return { shape: { dim: shape.map((size) => ({ size })) } };
}

export function tensorValue(dtype: number, shape: number[], values: Values): object {
  const content = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  return { tensor: { dtype, ...shapeValue(shape), content } };
}

export function attrValues(attrs: Attr[]): AttrValues {
  const fields = {
    [ATTR.string]: "s",
    [ATTR.int]: "i",
    [ATTR.float]: "f",
    [ATTR.bool]: "b",
    [ATTR.type]: "type",
  };
  const entries = attrs.map(({ name, type, value }) => {
    if (type === ATTR.shape) return [name, shapeValue(value as number[])];
    const field = { [fields[type as keyof typeof fields]]: value };
    return [name, Array.isArray(value) ? { list: field } : field];
  });
  return Object.fromEntries(entries);
}

/** Starts a session on the graph and returns its id. */
export function loadGraph(nodes: GraphNode[]): number {
  const graph = { node: nodes, versions: { producer: GRAPH_VERSION } };
  const SavedModel = parse(SCHEMA).root.lookupType("SavedModel");
  const bytes = SavedModel.encode({
    version: 1,
    graphs: [{ info: { tags: [TAG] }, graph }],
  }).finish();
  const folder = mkdtempSync(join(tmpdir(), "cot-icl-graph-"));
  try {
    writeFileSync(join(folder, "saved_model.pb"), bytes);
    return backend().binding.loadSavedModel(folder, TAG);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
