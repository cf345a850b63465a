/**
 * TensorFlow kernels that tfjs lacks, or wraps in extra copies and host reads. They have no
 * gradients: use them on constants, or inside `tf.customGrad`.
 */
import * as tf from "@tensorflow/tfjs-core";
import { ATTR, backend, DTYPES, type Attr } from "./backend";
import { Recorder } from "./recorder";

type Tensor = tf.Tensor;

export function typeAttr(name: string, dtype: string): Attr {
  return { name, type: ATTR.type, value: DTYPES[dtype as keyof typeof DTYPES] };
}

export function boolAttr(name: string, value: boolean): Attr {
  return { name, type: ATTR.bool, value };
}

function run(
  op: string,
  inputs: Tensor[],
  attrs: Attr[] = [],
  mainType = typeAttr("T", inputs[0].dtype),
): Tensor {
  return backend().executeMultipleOutputs(op, [mainType, ...attrs], inputs, 1)[0];
}

const int = (value: number): Tensor => tf.scalar(value, "int32");

/** `a·b` for matrices, or for equal stacks of them. `flags` names the transposed side: "T." is `aᵀ·b`. */
export function matMul(a: Tensor, b: Tensor, flags: ".." | "T." | ".T" | "TT" = ".."): Tensor {
  // oneDNN's kernel for stacks also takes matrices, and is the faster one for these gradients.
  const asStack = a.rank > 2 || flags === ".T" || (flags === "T." && a.size >= 2 ** 18);
  const [op, ...names] = asStack
    ? ["BatchMatMulV2", "adj_x", "adj_y"]
    : ["MatMul", "transpose_a", "transpose_b"];
  return run(
    op,
    [a, b],
    names.map((name, side) => boolAttr(name, flags[side] === "T")),
  );
}

/** Along the last axis. */
export function softmax(x: Tensor): Tensor {
  return run("Softmax", [x]);
}

export function gather(x: Tensor, indices: Tensor, axis = 0): Tensor {
  const types = [typeAttr("Tindices", "int32"), typeAttr("Taxis", "int32")];
  return run("GatherV2", [x, indices, int(axis)], types, typeAttr("Tparams", x.dtype));
}

/** The gradient of `gather`: adds row i of `x` to row `indices[i]` of `count` zero rows. */
export function scatterRows(x: Tensor, indices: Tensor, count: number): Tensor {
  return run("UnsortedSegmentSum", [x, indices, int(count)], [typeAttr("Tindices", "int32")]);
}

/** [n, 2]: the place of row `rows[i]` in column i of a matrix. */
export function placesInColumns(rows: Tensor): Tensor {
  const bounds = [0, rows.size, 1].map(int);
  return tf.stack([rows, run("Range", bounds, [], typeAttr("Tidx", "int32"))], 1);
}

export function entriesAt(x: Tensor, places: Tensor): Tensor {
  return run(
    "GatherNd",
    [x, places],
    [typeAttr("Tindices", "int32")],
    typeAttr("Tparams", x.dtype),
  );
}

export function subtractAt(x: Tensor, places: Tensor, amounts: Tensor): Tensor {
  return run("TensorScatterSub", [x, places, amounts], [typeAttr("Tindices", "int32")]);
}

export function reverse(x: Tensor, axis: number): Tensor {
  return run("ReverseV2", [x, tf.tensor1d([axis], "int32")]);
}

/** Half the sum of squares. */
export function l2Loss(x: Tensor): Tensor {
  return run("L2Loss", [x]);
}

export function copy(x: Tensor): Tensor {
  return run("DeepCopy", [x]);
}

/** Another tensor on the same memory. */
export function alias(x: Tensor): Tensor {
  return run("Identity", [x]);
}

/**
 * `x` itself, but not before `earlier` is there. A graph would otherwise do whatever follows from `x` at
 * once, or merge it with the same work elsewhere, and hold the result meanwhile.
 */
export function after(x: Tensor, earlier: Tensor): Tensor {
  const same = alias(x);
  Recorder.active?.order(same, earlier);
  return same;
}

/** Each float32 of `pairs` holds the bits of two 16-bit numbers, which tfjs has no type for. */
export function widen(pairs: Tensor, type: "bfloat16" | "float16", shape: number[]): Tensor {
  const { binding } = backend();
  const bitcast = [typeAttr("T", "float32"), typeAttr("type", type)];
  const [narrow] = binding.executeOp("Bitcast", bitcast, backend().getInputTensorIds([pairs]), 1);
  const cast = [typeAttr("SrcT", type), typeAttr("DstT", "float32"), boolAttr("Truncate", false)];
  const [wide] = binding.executeOp("Cast", cast, [narrow.id], 1);
  binding.deleteTensor(narrow.id);
  return tf.reshape(backend().createOutputTensor(wide), shape);
}

/** Standard normal values that are a pure function of the two-word `seed`, on any device. */
export function seededNormal(shape: number[], seed: [number, number]): Tensor {
  const inputs = [tf.tensor1d(shape, "int32"), tf.tensor1d(seed, "int32")];
  return run(
    "StatelessRandomNormal",
    inputs,
    [typeAttr("Tseed", "int32")],
    typeAttr("dtype", "float32"),
  );
}

/** The x of `a·x = b`. */
export function solve(a: Tensor, b: Tensor): Tensor {
  return run("MatrixSolve", [a, b], [boolAttr("adjoint", false)]);
}

/** The left singular vectors of a matrix, as columns, by falling singular value. */
export function leftSingularVectors(matrix: Tensor): Tensor {
  const attrs = [
    typeAttr("T", "float32"),
    boolAttr("compute_uv", true),
    boolAttr("full_matrices", false),
  ];
  return backend().executeMultipleOutputs("Svd", attrs, [matrix], 3)[1];
}
