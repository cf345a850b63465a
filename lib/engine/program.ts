/** Named tfjs functions over shared variables, run eagerly or as one compiled TensorFlow graph. */
import * as tf from "@tensorflow/tfjs-core";
import { backend, device, DTYPES } from "./backend";
import { FunctionCopy, Graph, type InputSpec, type Ports, type Recording } from "./graph";
import { Recorder, type Tensors, type Trace } from "./recorder";
import { loadGraph, type GraphNode } from "./saved-model";
import { TrialSizes } from "./sizes";
import { Variables } from "./variables";

export interface HostArray<Values = Float32Array | Int32Array> {
  shape: number[];
  values: Values;
}

export type Feed = Record<string, HostArray>;
export type FloatArrays = Record<string, HostArray<Float32Array>>;

export interface FunctionSpec {
  inputs?: Record<string, InputSpec>;
  /** Whether each lane gets a copy, to run beside the others on inputs of its own. */
  perLane?: boolean;
  /** Whether compiled matrix products round their operands to bfloat16. */
  bfloat16?: boolean;
  body(inputs: Tensors, variables: Variables): Tensors | void;
}

export type Functions = Record<string, FunctionSpec>;

export interface Program {
  readonly lanes: number;
  /** Calls a function once for each feed, at most `lanes` of them, side by side. */
  run(name: string, feeds?: Feed[]): FloatArrays[];
  dispose(): void;
}

export function mapValues<A, B>(
  record: Record<string, A>,
  map: (value: A, key: string) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

export function toHost(tensor: tf.Tensor): HostArray<Float32Array> {
  return { shape: tensor.shape, values: tensor.dataSync<"float32">() };
}

export class EagerProgram implements Program {
  readonly lanes = 1;
  private readonly variables = new Variables(1);

  constructor(private readonly functions: Functions) {
    backend();
  }

  run(name: string, [feed]: Feed[] = [{}]): FloatArrays[] {
    let results: FloatArrays = {};
    tf.tidy(() => {
      const inputs = mapValues(feed, ({ values, shape }) => tf.tensor(values, shape));
      results = mapValues(this.functions[name].body(inputs, this.variables) ?? {}, toHost);
    });
    return [results];
  }

  dispose(): void {
    this.variables.dispose();
  }
}

export class CompiledProgram implements Program {
  readonly lanes = device().lanes;
  readonly nodes: readonly GraphNode[];
  private readonly ports: Record<string, Ports[]>;
  private session?: number;

  constructor(functions: Functions) {
    const graph = new Graph();
    this.ports = mapValues(functions, (spec) => {
      const recording = record(spec, new Variables(this.lanes));
      const length = spec.perLane ? this.lanes : 1;
      return Array.from({ length }, (_, lane) => new FunctionCopy(graph, recording, lane).ports);
    });
    this.nodes = graph.nodes;
    this.session = loadGraph(graph.nodes);
  }

  run(name: string, feeds: Feed[] = [{}]): FloatArrays[] {
    if (this.session === undefined) throw new Error("This model has been disposed of.");
    const { binding } = backend();
    const lanes = this.ports[name].slice(0, feeds.length);
    const fed = lanes.flatMap((ports, lane) =>
      Object.entries(ports.feeds).map(([input, port]) => ({ port, ...feeds[lane][input] })),
    );
    const fetched = [
      ...lanes.flatMap(({ fetches }) => Object.values(fetches)),
      ...lanes.map(({ done }) => done),
    ];
    const ids = fed.map(({ shape, values }) =>
      binding.createTensor(
        shape,
        values instanceof Int32Array ? DTYPES.int32 : DTYPES.float32,
        values,
      ),
    );
    const live = [...ids];
    try {
      const handles = binding.runSavedModel(
        this.session,
        ids,
        portList(fed.map(({ port }) => port)),
        portList(fetched),
      );
      live.push(...handles.map(({ id }) => id));
      return lanes.map(({ fetches }) =>
        mapValues(fetches, () => {
          const { id, shape } = handles.shift()!;
          return { shape, values: binding.tensorDataSync(id) as Float32Array };
        }),
      );
    } finally {
      for (const id of live) binding.deleteTensor(id);
    }
  }

  dispose(): void {
    if (this.session !== undefined) backend().binding.deleteSavedModel(this.session);
    this.session = undefined;
  }
}

function portList(ports: string[]): string {
  return ports.map((port) => (port.includes(":") ? port : `${port}:0`)).join(",");
}

function record(
  { inputs = {}, body, bfloat16 = false }: FunctionSpec,
  variables: Variables,
): Recording {
  const shapes = Object.values(inputs).flatMap(({ shape }) => shape);
  const varying = [...new Set(shapes.filter((size) => typeof size !== "number"))];
  const sizes = new TrialSizes(varying);
  const trace = (trial: 0 | 1): Trace => {
    const standIn = ({ shape, dtype }: InputSpec): tf.Tensor =>
      tf.fill(
        shape.map((size) => (typeof size === "number" ? size : sizes.value(size, trial))),
        0,
        dtype,
      );
    return Recorder.record(
      () => mapValues(inputs, standIn),
      (tensors) => body(tensors, variables) ?? {},
    );
  };
  const first = trace(0);
  return { inputs, sizes, traces: [first, varying.length > 0 ? trace(1) : first], bfloat16 };
}
