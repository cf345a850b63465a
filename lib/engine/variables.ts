/** Float32 state that stays on the device from one call of a program to the next. */
import * as tf from "@tensorflow/tfjs-core";
import { ATTR, backend, type Attr } from "./backend";
import { boolAttr, typeAttr } from "./raw-ops";
import { Recorder, type VariableRef } from "./recorder";

const DTYPE = typeAttr("dtype", "float32");

let stores = 0;

/** The variables of one program. A compiled program's live in its session, an eager one's here. */
export class Variables {
  private readonly prefix = `program${stores++}`;
  private readonly eagerHandles = new Map<string, tf.Tensor>();

  /** One for the whole program. A size of -1 may change from one assignment to the next. */
  shared(name: string, shape: number[]): Variable {
    return new Variable(this, { name, shape });
  }

  /** The running lane's own copy. */
  own(name: string, shape: number[]): Variable {
    return new Variable(this, { name, shape, perLane: true });
  }

  execute(
    op: string,
    attrs: Attr[],
    variables: VariableRef[],
    inputs: tf.Tensor[],
    outputs = 0,
  ): tf.Tensor[] {
    if (Recorder.active) {
      Recorder.active.variableOp(op, attrs, variables, inputs);
      return [];
    }
    const handles = variables.map((variable) => this.eagerHandle(variable));
    return backend().executeMultipleOutputs(op, attrs, [...handles, ...inputs], outputs);
  }

  dispose(): void {
    for (const handle of this.eagerHandles.values()) {
      backend().executeMultipleOutputs("DestroyResourceOp", [], [handle], 0);
      handle.dispose();
    }
    this.eagerHandles.clear();
  }

  /** An eager program has a single lane, so the name alone identifies a variable. */
  private eagerHandle({ name, shape }: VariableRef): tf.Tensor {
    if (!this.eagerHandles.has(name)) {
      const attrs = [
        DTYPE,
        { name: "shape", type: ATTR.shape, value: shape },
        { name: "shared_name", type: ATTR.string, value: `${this.prefix}/${name}` },
      ];
      this.eagerHandles.set(
        name,
        tf.keep(backend().executeMultipleOutputs("VarHandleOp", attrs, [], 1)[0]),
      );
    }
    return this.eagerHandles.get(name)!;
  }
}

export class Variable {
  constructor(
    private readonly store: Variables,
    readonly ref: VariableRef,
  ) {}

  /** `standInShape` is the shape to assume while recording, if the variable's own has a -1. */
  read(standInShape = this.ref.shape): tf.Tensor {
    return (
      Recorder.active?.variableRead([DTYPE], this.ref, standInShape) ??
      this.store.execute("ReadVariableOp", [DTYPE], [this.ref], [], 1)[0]
    );
  }

  assign(value: tf.Tensor): void {
    this.store.execute("AssignVariableOp", [DTYPE], [this.ref], [value]);
  }

  /** In place. */
  add(value: tf.Tensor): void {
    this.store.execute("AssignAddVariableOp", [DTYPE], [this.ref], [value]);
  }

  assignZeros(): void {
    tf.tidy(() => this.assign(tf.fill(this.ref.shape, 0, "float32")));
  }

  /** In one pass: updates the moments `m` and `v`, then subtracts `rate · m / (√v + epsilon)`. */
  applyAdam(
    m: Variable,
    v: Variable,
    gradient: tf.Tensor,
    scalars: Record<"rate" | "beta1" | "beta2" | "epsilon", tf.Tensor>,
  ): void {
    const { rate, beta1, beta2, epsilon } = scalars;
    // With both powers of beta at 0, the kernel leaves bias correction to the caller.
    const inputs = [tf.scalar(0), tf.scalar(0), rate, beta1, beta2, epsilon, gradient];
    const attrs = [typeAttr("T", "float32"), boolAttr("use_nesterov", false)];
    this.store.execute("ResourceApplyAdam", attrs, [this.ref, m.ref, v.ref], inputs);
  }
}
