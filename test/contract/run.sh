#!/bin/bash
# Holds the synthesized output against the real programs that will read it. Arguments go to jest.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/tools/common.sh

VIRT_CLUSTER_SCHEMAS=$(realpath -m "${VIRT_CLUSTER_SCHEMAS:-../shared/schemas}")
export VIRT_CLUSTER_SCHEMAS
[[ -d $VIRT_CLUSTER_SCHEMAS/kubevirt ]] || lacks "the upstream schemas in $VIRT_CLUSTER_SCHEMAS. Set VIRT_CLUSTER_SCHEMAS; docs/testing.md lists the files"
need_root
install_packages iproute2 libarchive-tools genisoimage openssh-client openssl
install_kubernetes
install_etcd
install_terraform
install_stock_debian
install_containerd
run_suite contract "$@"
