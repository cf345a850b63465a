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

# TensorFlow opens NVIDIA's libraries by name, along its own run path.
tensorflow=.cot-icl/wheels/tensorflow
folders=$(readelf -d $tensorflow/libtensorflow_framework.so.2 | sed -n 's/.*runpath: \[\(.*\)\]/\1/p' |
  tr : '\n' | sed -n "s|^.ORIGIN|$tensorflow|p")
for library in $(sed -n '/^libtensorflow/d; s/ loads$//p' .cot-icl/tensorflow.log); do
  for folder in $folders; do [ -e "$folder/$library" ] && continue 2; done
  echo "$library is not on TensorFlow's run path." >&2
  exit 1
done

bin/cot-icl train test/setup/tiny.yaml --out run
