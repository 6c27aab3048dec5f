#!/bin/bash
# Applies the output to API servers with KubeVirt's, CDI's and Cluster API's own controllers. Arguments go to jest.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/tools/common.sh

[[ -x ${VIRT_CLUSTER_PROGRAMS:-}/virt-api && -f ${VIRT_CLUSTER_MANIFESTS:-}/cdi.yaml ]] ||
  lacks 'the controllers in the folder VIRT_CLUSTER_PROGRAMS, and their manifests in VIRT_CLUSTER_MANIFESTS; see docs/testing.md'
need_schemas
bash test/lab/image/build.sh
run_suite controllers "$@"
