#!/bin/bash
# Boots synthesized clusters under KubeVirt itself, on an infra cluster of one container node. Arguments go to jest,
# so a name such as "cluster.suite" runs one suite.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/tools/common.sh
source test/tools/helm.sh
source test/deploy/disk.sh
source test/lab/image/containers.sh
source test/real-kubevirt/image/containers.sh
source test/real-kubevirt/image/guest.sh

for program in "${KUBEVIRT_PROGRAMS[@]}" "${CDI_PROGRAMS[@]}" flanneld install-conf flannel coredns; do
  has_program "$program" || lacks "$program in the folder VIRT_CLUSTER_PROGRAMS; see CONTRIBUTING.md"
done

bash test/lab/image/build.sh
install_infra_images "$VIRT_CLUSTER_PROGRAMS"
install_guest_disk
if [[ ${1:-tutorial} == tutorial* ]]; then
  install_helm
  make_tutorial_projects kubevirt
fi
# A run that was killed leaves its node's cgroups, empty.
find /sys/fs/cgroup -depth -type d -path '*/virt-cluster-lab*' -delete
run_suite real-kubevirt "$@"
