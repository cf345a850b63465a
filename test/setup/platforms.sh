#!/bin/sh
# From x86-64 Linux, checks Apple silicon and Arm Linux as far as it can: the environment solves, the
# wheel exists, and its libraries export all that the binding takes from them. It needs micromamba.
set -eu
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

bin/cot-icl node setup/conda.js .cot-icl/llvm llvm-tools
nm=.cot-icl/llvm/bin/llvm-nm
tools=$(node -p 'require("./setup/steps/environment").inputs().slice(1).join(" ")')
version=$(node -p 'require("./setup/steps/tensorflow").inputs()[1]')
$nm -D --undefined-only --just-symbol-name .cot-icl/wheels/tensorflow/libquiet_logging* \
  node_modules/@tensorflow/tfjs-node/lib/napi-v8/tfjs_binding.node |
  sed -n 's/@.*//; /^TFE\{0,1\}_\|absl/p' | sort -u >"$work/needed"
test -s "$work/needed"

# check CONDA_PLATFORM WHEEL_PLATFORM NM_OPTION SYMBOL_PREFIX
check() {
  .cot-icl/env/bin/pip download --quiet --no-deps --only-binary :all: --platform "$2" \
    --dest "$work/$1" "tensorflow==$version"
  unzip -q -j "$work/$1"/*.whl 'tensorflow/libtensorflow*' -d "$work/$1"
  $nm "$3" --defined-only --just-symbol-name "$work/$1"/libtensorflow* |
    sed "s/@.*//; s/^$4//" | sort -u >"$work/exported"
  if comm -23 "$work/needed" "$work/exported" | grep .; then
    echo "$1 lacks the symbols above." >&2
    exit 1
  fi
  echo "$1: the wheel exports all $(wc -l <"$work/needed") symbols"
}

check linux-aarch64 manylinux_2_27_aarch64 -D ""
check osx-arm64 macosx_12_0_arm64 -g _

for platform in linux-aarch64 osx-arm64; do
  CONDA_OVERRIDE_OSX=14 micromamba create --dry-run --yes --override-channels \
    --channel conda-forge --platform $platform --prefix "$work/env" $tools >"$work/log" 2>&1 ||
    { tail "$work/log" >&2 && exit 1; }
  echo "$platform: the environment solves"
done
