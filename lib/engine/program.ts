/** Named tfjs functions over shared variables, run eagerly or as one compiled TensorFlow graph. */
import * as tf from "@tensorflow/tfjs-core";
import { mapValues } from "../base/collections";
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

/** An array in a file, which can go to the device without becoming float32 on the host. */
export interface StoredArray extends HostArray<Float32Array> {
  load(): tf.Tensor;
  /** If it is stored as bfloat16 and its rows are of even length: those bits, for `widen`. */
  pairs?: HostArray<Float32Array>;
}

export type Feed = Record<string, HostArray>;
export type Inputs = Record<string, HostArray | tf.Tensor>;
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

export abstract class Program {
  abstract readonly lanes: number;

  /** Calls a function once for each feed, at most `lanes` of them, side by side. The results stay on the device. */
  abstract call(name: string, feeds?: Inputs[]): Tensors[];
  abstract dispose(): void;

  /** Like `call`, with the results on the host. */
  run(name: string, feeds?: Inputs[]): FloatArrays[] {
    const results = this.call(name, feeds);
    try {
      return results.map((tensors) => mapValues(tensors, toHost));
    } finally {
      tf.dispose(results);
    }
  }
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

/** The tensor that `make` gives, copied to the host each time that it is read. */
export function lazyTensor(shape: number[], make: () => tf.Tensor): StoredArray {
  const load = (): tf.Tensor => tf.tidy(make);
  // Not inside a tidy, which would search the returned values for tensors one by one.
  const read = (): Float32Array => {
    const tensor = load();
    try {
      return toHost(tensor).values;
    } finally {
      tensor.dispose();
    }
  };
  return Object.assign(lazyArray(shape, read), { load });
}

export function toDevice({ values, shape }: HostArray): tf.Tensor {
  return tf.tensor(values, shape);
}

export function toHost(tensor: tf.Tensor): HostArray<Float32Array> {
  return { shape: tensor.shape, values: tensor.dataSync<"float32">() };
}

/** A tensor that shares no memory with JavaScript. */
export function ownedTensor(array: HostArray | StoredArray): tf.Tensor {
  if ("load" in array) return array.load();
  const id = createTensor(array);
  const [copy] = backend().binding.executeOp("DeepCopy", [], [id], 1);
  backend().binding.deleteTensor(id);
  return backend().createOutputTensor(copy);
}

export class EagerProgram extends Program {
  readonly lanes = 1;
  private readonly variables = new Variables();

  constructor(private readonly functions: Functions) {
    super();
    backend();
  }

  call(name: string, [feed]: Inputs[] = [{}]): Tensors[] {
    const { body, keepsInputs } = this.functions[name];
    return tf.tidy(() => {
      const inputs = mapValues(feed, (input) =>
        input instanceof tf.Tensor ? input : (keepsInputs ? ownedTensor : toDevice)(input),
      );
      return [body(inputs, this.variables) ?? {}];
    });
  }

  dispose(): void {
    this.variables.dispose();
  }
}

export class CompiledProgram extends Program {
  readonly lanes = device().lanes;
  readonly nodes: readonly GraphNode[];
  private readonly ports: Record<string, Ports[]>;
  private session?: number;

  constructor(private readonly functions: Functions) {
    super();
    const graph = new Graph();
    this.ports = mapValues(functions, (spec) =>
      addFunction(graph, record(spec), spec.perLane ? this.lanes : 1),
    );
    this.nodes = graph.nodes;
    this.session = loadGraph(graph.nodes);
  }

  call(name: string, feeds: Inputs[] = [{}]): Tensors[] {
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
    const idOf = (input: HostArray | tf.Tensor): number => {
      if (input instanceof tf.Tensor) return backend().getInputTensorIds([input])[0];
      if (this.functions[name].keepsInputs) return idOf(ownedTensor(input));
      live.push(createTensor(input));
      return live[live.length - 1];
    };
    try {
      return tf.tidy(() => {
        const handles = binding.runSavedModel(
          this.session!,
          fed.map(({ array }) => idOf(array)),
          portList(fed.map(({ port }) => port)),
          portList(fetched),
        );
        live.push(...handles.splice(-lanes.length).map(({ id }) => id));
        return lanes.map(({ fetches }) =>
          mapValues(fetches, () => backend().createOutputTensor(handles.shift()!)),
        );
      });
    } finally {
      for (const id of live) binding.deleteTensor(id);
    }
  }

  dispose(): void {
    if (this.session !== undefined) backend().binding.deleteSavedModel(this.session);
    this.session = undefined;
  }
}

function createTensor({ shape, values }: HostArray): number {
  const dtype = values instanceof Int32Array ? DTYPES.int32 : DTYPES.float32;
  return backend().binding.createTensor(shape, dtype, values);
}

function portList(ports: string[]): string {
  return ports.map((port) => (port.includes(":") ? port : `${port}:0`)).join(",");
}

function record({ inputs = {}, body, bfloat16, fleetingShapes }: FunctionSpec): Recording {
  const shapes = Object.values(inputs).flatMap(({ shape }) => shape);
  const varying = [...new Set(shapes.filter((size) => typeof size !== "number"))];
  const sizes = new TrialSizes(varying);
  const trace = (trial: 0 | 1): Trace => {
    // A model's weights have few shapes, and so need little memory to stand in for them.
    const zeros = new Map<string, tf.Tensor>();
    const standIn = ({ shape, dtype }: InputSpec): tf.Tensor => {
      const known = shape.map((size) =>
        typeof size === "number" ? size : sizes.value(size, trial),
      );
      const key = String([dtype, known]);
      if (!zeros.has(key)) zeros.set(key, tf.fill(known, 0, dtype));
      return raw.alias(zeros.get(key)!);
    };
    return Recorder.record(
      () => mapValues(inputs, standIn),
      (tensors) => body(tensors, new Variables()) ?? {},
    );
  };
  const first = trace(0);
  const second = varying.length > 0 ? trace(1) : first;
  return { inputs, sizes, traces: [first, second], bfloat16, fleetingShapes };
}
