#!/bin/bash
# Boots synthesized clusters on container nodes. Arguments go to jest: a file's name, or -t and a part of a test's.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/tools/common.sh

bash test/lab/image/build.sh
if [[ -z ${VIRT_CLUSTER_PROGRAMS:-} ]]; then
  echo 'NOT TESTED: flannel, CoreDNS, kube-vip and etcd 3.6. Static routes stand in for flannel; set VIRT_CLUSTER_PROGRAMS to run the real ones.' >&2
fi
# A run that was killed leaves its nodes' cgroups, empty.
find /sys/fs/cgroup -depth -type d -path '*/virt-cluster-lab*' -delete
run_suite lab "$@"
