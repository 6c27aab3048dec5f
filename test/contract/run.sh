#!/bin/bash
# Holds the synthesized output against the real programs that will read it. Arguments go to jest. Without any,
# it runs every suite.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/tools/common.sh
source test/tools/helm.sh

need_schemas
need_root
install_packages iproute2 libarchive-tools genisoimage openssh-{client,server} openssl shfmt
install_kubernetes
install_etcd
install_helm
install_terraform
install_stock_debian
install_containerd
install_older_containerd
install_ignition
install_rust_tools
install_seaweedfs
install_oidc_provider
# kubectl and the API server spend much of their time on collecting garbage, and memory is not short.
export GOGC=400
if (($#)); then
  run_suite contract "$@"
  exit
fi

# These suites boot nothing and mostly wait, so two run at a time, each in namespaces of its own. The longest start first.
export -f run_suite isolated
# shellcheck disable=SC2011,SC2016 # the names are plain, and the inner shell expands $1
ls -S test/contract/*.suite.ts | xargs -P 2 -n 1 bash -c 'run_suite contract "$1"' contract
