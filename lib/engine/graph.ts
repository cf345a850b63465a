/** Turns recordings into the nodes of one TensorFlow graph. */
import { isDeepStrictEqual } from "node:util";
import { DTYPES, type Values } from "./backend";
import type { Ref, Trace, TraceNode, VariableRef } from "./recorder";
import {
  attrValues,
  shapeValue,
  tensorValue,
  type AttrValues,
  type GraphNode,
} from "./saved-model";
import { cannotGeneralize, type Product, type Size, type TrialSizes } from "./sizes";

export interface InputSpec {
  shape: (number | Size)[];
  dtype: "float32" | "int32";
}

/** Which kernels a compiled function's matrix products use. */
export interface Kernels {
  /** They round their operands to bfloat16. */
  bfloat16?: boolean;
  /** Sizes rarely repeat, so stacks go to Eigen: oneDNN would compile and keep a kernel for each. */
  fleetingShapes?: boolean;
}

export interface Recording extends Kernels {
  inputs: Record<string, InputSpec>;
  sizes: TrialSizes;
  /** One trace for each trial of the sizes. */
  traces: [Trace, Trace];
}

/** The graph's names for a function's inputs and outputs. Fetching `done` runs its side effects. */
export interface Ports {
  feeds: Record<string, string>;
  fetches: Record<string, string>;
  done: string;
}

type Constant = Extract<TraceNode, { kind: "constant" }>;
type Operation = Extract<TraceNode, { kind: "op" }>;

const INT = { type: DTYPES.int32 };
const FLOAT = { type: DTYPES.float32 };
const MATRIX_PRODUCTS = ["MatMul", "BatchMatMul", "BatchMatMulV2"];
/** Keeps the optimizer from merging sums into AddN, whose order of addition varies between runs. */
const KEEP_ORDER = { _grappler_ArithmeticOptimizer_AddOpsRewriteStage: { b: true } };

export class Graph {
  readonly nodes: GraphNode[] = [];
  private readonly shared = new Map<string, string>();

  add(op: string, input: string[], attr: AttrValues): string {
    const name = `${op.toLowerCase()}_${this.nodes.length}`;
    this.nodes.push({ name, op, input, attr });
    return name;
  }

  /** Like `add`, but an equal node is made only once. */
  addOnce(op: string, input: string[], attr: AttrValues): string {
    const key = JSON.stringify([op, input, attr]);
    if (!this.shared.has(key)) this.shared.set(key, this.add(op, input, attr));
    return this.shared.get(key)!;
  }

  constant(dtype: number, shape: number[], values: Values): string {
    const attr = { dtype: { type: dtype }, value: tensorValue(dtype, shape, values) };
    return values.length <= 8 ? this.addOnce("Const", [], attr) : this.add("Const", [], attr);
  }

  int(value: number): string {
    return this.constant(DTYPES.int32, [], Int32Array.of(value));
  }

  cast(input: string, from: number, to: number): string {
    return this.addOnce("Cast", [input], { SrcT: { type: from }, DstT: { type: to } });
  }
}

/** Adds a copy of a recorded function for each lane. They use a shared variable in order of lane. */
export function addFunction(graph: Graph, recording: Recording, lanes: number): Ports[] {
  const latestUse = new Map<string, string>();
  return Array.from(
    { length: lanes },
    (_, lane) => new FunctionCopy(graph, recording, lane, latestUse).ports,
  );
}

class FunctionCopy {
  readonly ports: Ports;
  private readonly names: string[] = [];
  private readonly feeds: Record<string, string> = {};

  /** `latestUse` holds the latest operation on each variable: the next one has to wait for it. */
  constructor(
    private readonly graph: Graph,
    private readonly recording: Recording,
    private readonly lane: number,
    private readonly latestUse: Map<string, string>,
  ) {
    const [first, second] = recording.traces;
    if (first.nodes.length !== second.nodes.length)
      throw cannotGeneralize("the number of operations");
    for (const [name, { shape, dtype }] of Object.entries(recording.inputs)) {
      const known = shape.map((size) => (typeof size === "number" ? size : -1));
      this.feeds[name] = graph.add("Placeholder", [], {
        dtype: { type: DTYPES[dtype] },
        shape: shapeValue(known),
      });
    }
    for (const index of neededNodes(first))
      this.names[index] = this.emit(first.nodes[index], second.nodes[index]);

    const fetches = Object.entries(first.outputs).map(([name, ref]) => [name, this.tensor(ref)]);
    const effects = [...new Set(this.latestUse.values())].map((name) => `^${name}`);
    const done = graph.add("Identity", [graph.int(0), ...effects], { T: INT });
    this.ports = { feeds: this.feeds, fetches: Object.fromEntries(fetches), done };
  }

  private tensor([node, output]: Ref): string {
    return `${this.names[node]}:${output}`;
  }

  private emit(node: TraceNode, twin: TraceNode): string {
    if (node.kind === "input") return this.feeds[node.name];
    if (node.kind === "constant" && twin.kind === "constant") return this.constant(node, twin);
    if (!isDeepStrictEqual(node, twin)) throw cannotGeneralize("an operation");
    return this.operation(node as Operation);
  }

  private operation({ op, attrs, inputs: refs, variables, after }: Operation): string {
    const { graph } = this;
    const inputs = refs.map((ref) => this.tensor(ref));
    const attr = attrValues(attrs);
    if (after) inputs.push(`^${this.names[after[0]]}`);
    if (variables) {
      const handles = variables.map((variable) => this.handle(variable));
      const earlier = new Set(handles.flatMap((handle) => this.latestUse.get(handle) ?? []));
      const name = graph.add(
        op,
        [...handles, ...inputs, ...[...earlier].map((use) => `^${use}`)],
        attr,
      );
      for (const handle of handles) this.latestUse.set(handle, name);
      return name;
    }
    if (this.recording.bfloat16 && MATRIX_PRODUCTS.includes(op)) {
      const narrow = inputs.map((input) => graph.cast(input, DTYPES.float32, DTYPES.bfloat16));
      const product = graph.add(op, narrow, { ...attr, T: { type: DTYPES.bfloat16 } });
      return graph.cast(product, DTYPES.bfloat16, DTYPES.float32);
    }
    if (this.recording.fleetingShapes && op === "BatchMatMulV2") {
      const { T, ...flags } = attr;
      return graph.add("BatchMatMulV3", inputs, { ...flags, Ta: T, Tb: T, Tout: T });
    }
    return graph.add(op, inputs, op === "Add" ? { ...attr, ...KEEP_ORDER } : attr);
  }

  private handle({ name, shape, perLane }: VariableRef): string {
    const owner = perLane ? this.lane : "all";
    const attr = { dtype: FLOAT, shape: shapeValue(shape), shared_name: { s: `${owner}/${name}` } };
    return this.graph.addOnce("VarHandleOp", [], attr);
  }

  private constant(first: Constant, second: Constant): string {
    const { graph } = this;
    const { dtype, shape, values } = first;
    if (isDeepStrictEqual(first, second)) return graph.constant(dtype, shape, values);
    if (!isDeepStrictEqual(shape, second.shape)) {
      // Such as the tf.ones(x.shape) in the gradient of a sum.
      const isUniform = [...values, ...second.values].every((value) => value === values[0]);
      if (!isUniform) throw cannotGeneralize("a constant");
      const filler = graph.constant(dtype, [], values.slice(0, 1));
      return graph.add("Fill", [this.vector(shape, second.shape), filler], { T: { type: dtype } });
    }
    if (!values.every(Number.isInteger)) throw cannotGeneralize("a constant");
    let sizes = this.vector([...values], [...second.values]);
    if (shape.length !== 1) {
      sizes = graph.addOnce(
        "Reshape",
        [sizes, graph.constant(DTYPES.int32, [shape.length], Int32Array.from(shape))],
        { T: INT },
      );
    }
    return dtype === DTYPES.int32 ? sizes : graph.cast(sizes, DTYPES.int32, dtype);
  }

  private vector(first: number[], second: number[]): string {
    const entries = first.map((value, i) =>
      this.product(this.recording.sizes.explain(value, second[i])),
    );
    return this.graph.addOnce("Pack", entries, { T: INT, N: { i: entries.length } });
  }

  private product({ factor, sizes }: Product): string {
    const factors = sizes.map((size) => this.steps(size));
    if (factor !== 1 || sizes.length === 0) factors.push(this.graph.int(factor));
    return factors.reduce((a, b) => this.graph.addOnce("Mul", [a, b], { T: INT }));
  }

  /** A size in units of its step, read at run time from the first input that has it. */
  private steps(size: Size): string {
    const { graph } = this;
    const [input, { shape, dtype }] = Object.entries(this.recording.inputs).find(([, spec]) =>
      spec.shape.includes(size),
    )!;
    const sizes = graph.addOnce("Shape", [this.feeds[input]], { T: { type: DTYPES[dtype] } });
    const whole = `${graph.addOnce("Unpack", [sizes], { T: INT, num: { i: shape.length } })}:${shape.indexOf(size)}`;
    return size.step === 1
      ? whole
      : graph.addOnce("FloorDiv", [whole, graph.int(size.step)], { T: INT });
  }
}

/** The nodes that an output or a variable depends on, in order. */
function neededNodes({ nodes, outputs }: Trace): number[] {
  const needed = new Set(Object.values(outputs).map(([node]) => node));
  for (let index = nodes.length - 1; index >= 0; index--) {
    const node = nodes[index];
    if (node.kind !== "op") continue;
    if (node.variables && node.op !== "ReadVariableOp") needed.add(index);
    if (!needed.has(index)) continue;
    for (const [source] of node.after ? [node.after, ...node.inputs] : node.inputs)
      needed.add(source);
  }
  return [...needed].sort((a, b) => a - b);
}
