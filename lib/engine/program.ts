/** Named tfjs functions over shared variables, run eagerly or as one compiled TensorFlow graph. */
import * as tf from "@tensorflow/tfjs-core";
import { backend, device, DTYPES } from "./backend";
import {
  addFunction,
  Graph,
  type InputSpec,
  type Kernels,
  type Ports,
  type Recording,
} from "./graph";
import * as raw from "./raw-ops";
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

export interface FunctionSpec extends Kernels {
  inputs?: Record<string, InputSpec>;
  /** Whether inputs go into variables as they are. They are then copied, never shared with JavaScript. */
  keepsInputs?: boolean;
  /** Whether each lane gets a copy, to run beside the others on inputs of its own. */
  perLane?: boolean;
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

/** An array that is made each time that it is read, so that a model never has to be on the host whole. */
export function lazyArray(shape: number[], make: () => Float32Array): HostArray<Float32Array> {
  return {
    shape,
    get values(): Float32Array {
      return make();
    },
  };
}

export function toDevice({ values, shape }: HostArray): tf.Tensor {
  return tf.tensor(values, shape);
}

export function toHost(tensor: tf.Tensor): HostArray<Float32Array> {
  return { shape: tensor.shape, values: tensor.dataSync<"float32">() };
}

export class EagerProgram implements Program {
  readonly lanes = 1;
  private readonly variables = new Variables();

  constructor(private readonly functions: Functions) {
    backend();
  }

  run(name: string, [feed]: Feed[] = [{}]): FloatArrays[] {
    let results: FloatArrays = {};
    tf.tidy(() => {
      const spec = this.functions[name];
      const inputs = mapValues(feed, (array) =>
        spec.keepsInputs ? tf.tidy(() => raw.copy(toDevice(array))) : toDevice(array),
      );
      results = mapValues(spec.body(inputs, this.variables) ?? {}, toHost);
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

  constructor(private readonly functions: Functions) {
    const graph = new Graph();
    this.ports = mapValues(functions, (spec) =>
      addFunction(graph, record(spec), spec.perLane ? this.lanes : 1),
    );
    this.nodes = graph.nodes;
    this.session = loadGraph(graph.nodes);
  }

  run(name: string, feeds: Feed[] = [{}]): FloatArrays[] {
    if (this.session === undefined) throw new Error("This model has been disposed of.");
    const { binding } = backend();
    const lanes = this.ports[name].slice(0, feeds.length);
    const fed = lanes.flatMap((ports, lane) =>
      Object.entries(ports.feeds).map(([input, port]) => ({ port, array: feeds[lane][input] })),
    );
    const fetched = [
      ...lanes.flatMap(({ fetches }) => Object.values(fetches)),
      ...lanes.map(({ done }) => done),
    ];
    const live: number[] = [];
    try {
      for (const { array } of fed) live.push(createTensor(array, this.functions[name].keepsInputs));
      const handles = binding.runSavedModel(
        this.session,
        live,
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

function createTensor({ shape, values }: HostArray, copied = false): number {
  const { binding } = backend();
  const dtype = values instanceof Int32Array ? DTYPES.int32 : DTYPES.float32;
  const id = binding.createTensor(shape, dtype, values);
  if (!copied) return id;
  const [copy] = binding.executeOp("DeepCopy", [], [id], 1);
  binding.deleteTensor(id);
  return copy.id;
}

function portList(ports: string[]): string {
  return ports.map((port) => (port.includes(":") ? port : `${port}:0`)).join(",");
}

function record({ inputs = {}, body, bfloat16, fleetingShapes }: FunctionSpec): Recording {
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
      (tensors) => body(tensors, new Variables()) ?? {},
    );
  };
  const first = trace(0);
  const second = varying.length > 0 ? trace(1) : first;
  return { inputs, sizes, traces: [first, second], bfloat16, fleetingShapes };
}
