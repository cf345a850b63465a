#!/bin/sh
# Checks, without a GPU, that every operation of the lab has a GPU kernel in PyPI's tensorflow.
# PYTHON names a Python that has set-up's version of tensorflow already; otherwise one is made, of about 2 GB.
set -eu
cd "$(dirname "$0")/../.."

if [ -z "${PYTHON-}" ]; then
  node setup/conda.js .cot-icl/kernels python=3.11 pip
  PYTHON=.cot-icl/kernels/bin/python
  "$PYTHON" -m pip install --quiet "tensorflow==$(node -p 'require("./setup/steps/tensorflow").inputs()[1]')"
fi
operations=$(bin/cot-icl node test/gpu/operations.ts)
printf '%s\n' "$operations" | TF_CPP_MIN_LOG_LEVEL=3 "$PYTHON" test/gpu/kernels.py
