#!/bin/bash
# Applies the output to API servers with KubeVirt's, CDI's and Cluster API's own controllers. Arguments go to jest.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/tools/common.sh

need_controllers
bash test/lab/image/build.sh
run_suite controllers "$@"
