#!/bin/sh
# Installs the committed HEAD outside the checkout, from a tarball and from a git URL, and uses each
# as a new user would. Name one of the two to check only that: installs.sh [tarball] [git]
set -eu

checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# `npm run` exports the checkout's .npmrc, which a user's install would not have.
unset npm_config_ignore_scripts npm_config_local_prefix

install_tarball() {
  git clone --quiet "$checkout" "$work/clone"
  (cd "$work/clone" && npm pack --ignore-scripts=false --loglevel=error --pack-destination "$work")
  npm install "$work"/cot-icl-lab-*.tgz
}

install_git() {
  npm install "git+file://$checkout"
}

check_imports() {
  cat >esm.mts <<'END'
import { Args, TokenizedDataset } from "cot-icl-lab";
const ids: number[] = new TokenizedDataset(new Args({ n_examples: 1 })).get(0).input_ids;
console.log(ids);
// @ts-expect-error This would pass if the types were missing.
() => new Args({ n_examples: "one" });
END
  cp esm.mts commonjs.cts
  node "$checkout/node_modules/typescript/bin/tsc" --strict --skipLibCheck --module nodenext \
    esm.mts commonjs.cts
  node esm.mjs
  node commonjs.cjs
}

check_training() {
  npx --no cot-icl train "$checkout/test/setup/tiny.yaml" --out run
  test -s run/final_model/model.safetensors
}

check_notebooks() {
  mkdir notebooks
  cp node_modules/cot-icl-lab/notebooks/05-*.ipynb notebooks/
  npx --no cot-icl notebooks --check notebooks/05-*.ipynb
  ls build/notebooks/*.html
}

[ $# -gt 0 ] || set -- tarball git
for source in "$@"; do
  echo "== Installing from $source"
  mkdir "$work/from $source"
  cd "$work/from $source"
  echo '{ "private": true }' >package.json
  "install_$source"
  check_imports
  check_training
  check_notebooks
  echo "== The install from $source works"
done
