/** Records the TensorFlow operations that a piece of tfjs code runs, gradients included. */
import * as tf from "@tensorflow/tfjs-core";
import { LabError } from "../base/errors";
import { ATTR, backend, type Attr, type Binding, type Handle, type Values } from "./backend";

/** An output of an earlier node. */
export type Ref = [node: number, output: number];

/** A variable as a graph knows it. */
export interface VariableRef {
  name: string;
  shape: number[];
  perLane?: boolean;
}

export type TraceNode =
  | { kind: "input"; name: string }
  | { kind: "constant"; dtype: number; shape: number[]; values: Values }
  | {
      kind: "op";
      op: string;
      attrs: Attr[];
      inputs: Ref[];
      variables?: VariableRef[];
      after?: Ref;
    };

export interface Trace {
  nodes: TraceNode[];
  outputs: Record<string, Ref>;
}

export type Tensors = Record<string, tf.Tensor>;

interface Known {
  ref: Ref;
  dtype: number;
  shape: number[];
  /** Only a constant's are known. */
  values?: Values;
}

/** A result of this many numbers is worth remembering. */
const LARGE = 2 ** 16;

export class Recorder {
  /** The recording in progress, if any. */
  static active?: Recorder;

  private readonly nodes: TraceNode[] = [];
  private readonly known = new Map<number, Known>();
  private readonly largeResults = new Map<string, number>();

  private constructor(private readonly binding: Binding) {}

  /** Runs `body` on the stand-ins that `makeInputs` gives, whose values do not matter. */
  static record(makeInputs: () => Tensors, body: (inputs: Tensors) => Tensors): Trace {
    const real = backend().binding;
    const recorder = new Recorder(real);
    let outputs: Trace["outputs"] = {};
    tf.tidy(() => {
      const inputs = makeInputs();
      for (const [name, tensor] of Object.entries(inputs))
        recorder.adopt(tensor, { kind: "input", name });
      backend().binding = Object.create(real, {
        executeOp: { value: recorder.executeOp.bind(recorder) },
        tensorDataSync: { value: recorder.read.bind(recorder) },
      });
      Recorder.active = recorder;
      try {
        const results = Object.entries(body(inputs));
        outputs = Object.fromEntries(
          results.map(([name, tensor]) => [name, recorder.refs([tensor])[0]]),
        );
      } finally {
        backend().binding = real;
        Recorder.active = undefined;
        for (const id of recorder.largeResults.values()) real.deleteTensor(id);
      }
    });
    return { nodes: recorder.nodes, outputs };
  }

  /** Notes an operation on variables without running it, so that recording holds no state. */
  variableOp(op: string, attrs: Attr[], variables: VariableRef[], inputs: tf.Tensor[]): void {
    this.nodes.push({ kind: "op", op, attrs, inputs: this.refs(inputs), variables });
  }

  variableRead(attrs: Attr[], variable: VariableRef, shape: number[]): tf.Tensor {
    // The Fill that makes the stand-in is recorded too, but nothing depends on it.
    const standIn = tf.fill(shape, 0, "float32");
    return this.adopt(standIn, {
      kind: "op",
      op: "ReadVariableOp",
      attrs,
      inputs: [],
      variables: [variable],
    });
  }

  /** Makes the operation that gave `result` wait for `earlier`. */
  order(result: tf.Tensor, earlier: tf.Tensor): void {
    const [[node], after] = this.refs([result, earlier]);
    Object.assign(this.nodes[node], { after });
  }

  private adopt(tensor: tf.Tensor, node: TraceNode): tf.Tensor {
    const [id] = backend().getInputTensorIds([tensor]);
    this.known.set(id, { ...this.describe(id), ref: [this.nodes.push(node) - 1, 0] });
    return tensor;
  }

  private executeOp(op: string, attrs: Attr[], ids: number[], count: number): Handle[] {
    const sources = ids.map((id) => this.source(id));
    const results = this.standIns(op, attrs, ids, count, sources);
    // Eager execution infers the type of the inputs; a graph has to be told.
    const typed =
      attrs.length > 0 ? attrs : [{ name: "T", type: ATTR.type, value: sources[0].dtype }];
    const node =
      this.nodes.push({ kind: "op", op, attrs: typed, inputs: sources.map(({ ref }) => ref) }) - 1;
    results.forEach((result, output) =>
      this.known.set(result.id, { ...result, ref: [node, output] }),
    );
    return results;
  }

  /** Only shapes matter, so one large result serves every layer that repeats its operation. */
  private standIns(
    op: string,
    attrs: Attr[],
    ids: number[],
    count: number,
    sources: Known[],
  ): Handle[] {
    const inputs = sources.map(({ dtype, shape, values }) => [
      dtype,
      shape,
      values instanceof Int32Array && [...values],
    ]);
    const key = JSON.stringify([op, attrs, inputs]);
    const earlier = this.largeResults.get(key);
    if (earlier !== undefined) return [this.alias(earlier)];
    const results = this.binding.executeOp(op, attrs, ids, count);
    if (count === 1 && tf.util.sizeFromShape(results[0].shape) >= LARGE)
      this.largeResults.set(key, this.alias(results[0].id).id);
    return results;
  }

  private read(id: number): Values {
    if (this.source(id).values) return this.binding.tensorDataSync(id);
    throw new LabError(
      "A compiled function read a tensor's values, as dataSync, arraySync and tf.gather do. That would freeze them into the graph. Keep to tensor operations, or set compile: false.",
    );
  }

  private refs(tensors: tf.Tensor[]): Ref[] {
    return backend()
      .getInputTensorIds(tensors)
      .map((id) => this.source(id).ref);
  }

  /** A tensor that no recorded operation made is a constant. */
  private source(id: number): Known {
    if (!this.known.has(id)) {
      const { dtype, shape } = this.describe(id);
      const values = this.binding.tensorDataSync(id);
      const node = this.nodes.push({ kind: "constant", dtype, shape, values }) - 1;
      this.known.set(id, { ref: [node, 0], dtype, shape, values });
    }
    return this.known.get(id)!;
  }

  private alias(id: number): Handle {
    return this.binding.executeOp("Identity", [], [id], 1)[0];
  }

  private describe(id: number): Handle {
    const handle = this.alias(id);
    this.binding.deleteTensor(handle.id);
    return handle;
  }
}
