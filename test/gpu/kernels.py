"""Looks up the operations on standard input among TensorFlow's registered GPU kernels."""

import json
import sys

import tensorflow as tf
from tensorflow.python.framework import kernels, op_def_registry

FLOATS = {tf.float32.as_datatype_enum, tf.bfloat16.as_datatype_enum}
# The value that PadV2 pads with is one number, and a constant.
HOST_SCALARS = {"constant_values"}


def all_types(definition, given, inputs):
    """The type attributes: as given, else as the inputs imply, else their defaults."""
    attrs = [attr for attr in definition.attr if attr.type == "type"]
    defaults = {attr.name: attr.default_value.type for attr in attrs}
    is_positional = len(inputs) == len(definition.input_arg)
    implied = zip(definition.input_arg, inputs if is_positional else inputs[:1])
    types = defaults | {arg.type_attr: dtype for arg, dtype in implied} | given
    return {name: types[name] for name in defaults}


def gpu_kernel(op, types):
    """TensorFlow takes a DEFAULT kernel for a device that has none of its own."""
    registered = kernels.get_registered_kernels_for_op(op).kernel
    texts = {attr.name: attr.default_value.s for attr in op_def_registry.get(op).attr}

    def holds(constraint):
        allowed = constraint.allowed_values.list
        return types.get(constraint.name) in allowed.type or texts[constraint.name] in allowed.s

    for device in ["GPU", "DEFAULT"]:
        for kernel in registered:
            fits = all(map(holds, kernel.constraint))
            if kernel.device_type == device and not kernel.label and fits:
                return kernel
    return None


def verdict(op, types):
    kernel = gpu_kernel(op, types)
    if kernel is None:
        return "FAILS: no GPU kernel"
    definition = op_def_registry.get(op)
    on_host = [
        arg
        for arg in [*definition.input_arg, *definition.output_arg]
        if arg.name in kernel.host_memory_arg
    ]
    tensors = [arg for arg in on_host if arg.name not in HOST_SCALARS]
    if any(types.get(arg.type_attr, arg.type) in FLOATS for arg in tensors):
        return "FAILS: keeps floats on the host"
    return f"ok, with {', '.join(arg.name for arg in on_host)} on the host" if on_host else "ok"


def main():
    if not tf.test.is_built_with_cuda():
        sys.exit("This tensorflow is a CPU build, which registers no GPU kernels.")
    if gpu_kernel("MatMul", {"T": tf.int32.as_datatype_enum}):
        sys.exit("The look-up is wrong: it finds a GPU kernel for a product of integers.")

    lines = set()
    for operation in map(json.loads, sys.stdin):
        op = operation["op"]
        types = all_types(op_def_registry.get(op), operation["types"], operation["inputs"])
        names = " ".join(f"{name}={tf.as_dtype(dtype).name}" for name, dtype in types.items())
        lines.add(f"{operation['where']} {op} {names}: {verdict(op, types)}")
    failures = sum("FAILS" in line for line in lines)
    print(*sorted(lines), sep="\n")
    print(f"{len(lines)} operations and types, {failures} failing, in tensorflow {tf.__version__}")
    sys.exit(failures > 0)


main()
