# shellcheck shell=bash
# Changes what all nodes share in the cluster's API.

# run_kubeadm_phase WORD...
run_kubeadm_phase() {
  PATH=/opt/bin:$PATH kubeadm init phase "$@" --config /var/lib/virt-cluster/kubeadm-init.yaml
}
