#!/bin/bash
# Prints the figures of docs/speed.md. Arguments go to jest.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/tools/common.sh

kcli_environment() {
  /usr/bin/python3 -m venv --system-site-packages "$1"
  "$1/bin/pip" install --quiet kcli
}

bash test/lab/image/build.sh
if [[ ${VIRT_CLUSTER_PROGRAMS:-} ]]; then
  install_libvirt
  install_packages python3-venv python3-libvirt genisoimage
  cached kcli 1 kcli_environment
else
  echo 'NOT MEASURED: the deploy, which needs the provider in VIRT_CLUSTER_PROGRAMS.' >&2
fi
# A run that was killed leaves its nodes' cgroups, empty.
find /sys/fs/cgroup -depth -type d -path '*/virt-cluster-lab*' -delete
# Go's default, as a user has it.
GOGC=100 run_suite bench "$@"
