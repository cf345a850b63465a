#!/bin/sh
# As root on Debian: installs what is missing, and checks several ranks and Slurm for real.
# Name one of the two to check only that: run.sh [ranks] [slurm]
set -eu
cd "$(dirname "$0")/../.."
[ $# -gt 0 ] || set -- ranks slurm

packages="iproute2 openmpi-bin libpmix-dev munge slurmctld slurmd slurm-client"
if ! dpkg -s $packages >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
fi
bin/cot-icl --version >/dev/null
[ -d .cot-icl/mpi/node_modules/koffi ] ||
  npm install --ignore-scripts --prefix .cot-icl/mpi koffi@3.5.0

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1
export COT_ICL_THREADS=1

# The checks get a network that has only loopback, and their processes all end with them.
# Slurm resolves no address, not even 127.0.0.1, on a machine that has no other.
for check in "$@"; do
  unshare --net --pid --fork --kill-child --mount-proc sh -euc '
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo
    bin/cot-icl node node_modules/.bin/mocha --bail "$0"' "test/cluster/$check.check.ts"
done
