#!/bin/sh
# Checks the lab against real parts, which each check installs and starts on loopback.
# Name some to check only those: run.sh [pretrained] [server] [mlflow]
set -eu
cd "$(dirname "$0")/../.."
[ $# -gt 0 ] || set -- pretrained server mlflow

for check in "$@"; do
  bin/cot-icl node node_modules/.bin/mocha "test/services/$check.check.ts"
done
