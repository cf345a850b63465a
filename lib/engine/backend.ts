/** Loads tfjs-node-gpu on first use, and describes the parts of it that are not public. */
import * as tf from "@tensorflow/tfjs-core";
import { LabError, messageOf } from "../base/errors";
import { CPU_LANES } from "./environment";
import { keepOneGpu } from "./gpus";
import { CUDA_COMPILER, isOwnNode, tensorflowBuild } from "./installation";

/** Values of TensorFlow's DataType. */
export const DTYPES = { float32: 1, int32: 3, bool: 10, bfloat16: 14, float16: 19 } as const;
/** Values of TensorFlow's TF_AttrType. */
export const ATTR = { string: 0, int: 1, float: 2, bool: 3, type: 4, shape: 5 } as const;

export type Values = Float32Array | Int32Array | Uint8Array;

export interface Attr {
  name: string;
  type: number;
  value: string | number | boolean | number[] | boolean[];
}

export interface Handle {
  id: number;
  shape: number[];
  dtype: number;
}

export interface Binding {
  TF_Version: string;
  createTensor(shape: number[], dtype: number, values: Values): number;
  deleteTensor(id: number): void;
  tensorDataSync(id: number): Values;
  executeOp(op: string, attrs: Attr[], inputs: number[], outputs: number): Handle[];
  loadSavedModel(folder: string, tags: string): number;
  runSavedModel(model: number, inputs: number[], feeds: string, fetches: string): Handle[];
  deleteSavedModel(model: number): void;
  getNumOfTensors(): number;
  getNumOfSavedModels(): number;
}

interface Backend {
  binding: Binding;
  isUsingGpuDevice: boolean;
  getInputTensorIds(tensors: tf.Tensor[]): number[];
  createOutputTensor(handle: Handle): tf.Tensor;
  executeMultipleOutputs(
    op: string,
    attrs: Attr[],
    inputs: tf.Tensor[],
    outputs: number,
  ): tf.Tensor[];
}

let loaded: Backend | undefined;

export function backend(): Backend {
  if (loaded) return loaded;
  // Checked first, since loading it into another Node can end the process.
  if (!isOwnNode())
    throw new LabError(
      'TensorFlow needs the lab\'s own Node: run your program with "npx cot-icl node FILE".',
    );
  if (tensorflowBuild().hasCuda) {
    keepOneGpu();
    process.env.XLA_FLAGS ??= `--xla_gpu_cuda_data_dir="${CUDA_COMPILER}"`;
  }
  try {
    // An alias of tfjs-node-gpu, under the name that danfo also asks for.
    require("@tensorflow/tfjs-node");
  } catch (error) {
    throw new LabError(`TensorFlow did not load: ${messageOf(error).split("\n")[0]}`);
  }
  // tfjs-node calls util functions that Node warns about; a user can do nothing about that.
  process.noDeprecation = true;
  return (loaded = tf.backend() as unknown as Backend);
}

export interface Device {
  type: "CPU" | "GPU";
  /** How many micro-batches run side by side. */
  lanes: number;
  tensorflow: string;
}

export function device(): Device {
  const { isUsingGpuDevice: isGpu, binding } = backend();
  return {
    type: isGpu ? "GPU" : "CPU",
    lanes: isGpu ? 1 : CPU_LANES,
    tensorflow: binding.TF_Version,
  };
}
