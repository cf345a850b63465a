#!/bin/sh
# Installs the CUDA build in a fresh clone, checks that its libraries resolve, and trains with it.
# It needs no GPU, and about 9 GB of disk.
set -eu
clone=$(mktemp -d)
trap 'rm -rf "$clone"' EXIT
git clone --quiet "$(dirname "$0")/../.." "$clone"
cd "$clone"

CONDA_OVERRIDE_CUDA=12 bin/cot-icl doctor
grep -q '"hasCuda":true' .cot-icl/tensorflow.json
grep ' loads$' .cot-icl/tensorflow.log

TF_CPP_VMODULE=dso_loader=1 .cot-icl/env/bin/python -I test/gpu/own_loader.py \
  .cot-icl/wheels/tensorflow/libtensorflow_framework.so.2

bin/cot-icl train test/setup/tiny.yaml --out run
