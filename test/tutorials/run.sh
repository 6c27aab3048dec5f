#!/bin/bash
# Follows both tutorials and the homelab page, from an empty folder to a verified cluster and back. Arguments go to jest.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/tools/common.sh
source test/tools/helm.sh
source test/deploy/disk.sh

need_provider
# The tutorial for libvirt can run by itself.
[[ ${1:-} == libvirt* ]] || need_schemas
bash test/lab/image/build.sh
install_libvirt
install_helm
install_xfs
make_tutorial_projects ''
run_suite tutorials "$@"
