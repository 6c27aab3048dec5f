#!/bin/bash
# Runs before virt-handler, and records what QEMU's emulation can do. KubeVirt's own script would ask about KVM.
set -euo pipefail
cd /var/lib/kubevirt-node-labeller
guest=(--virttype qemu --arch x86_64 --machine q35)
libvirtd --daemon
virsh capabilities >capabilities.xml
virsh domcapabilities "${guest[@]}" >virsh_domcapabilities.xml
virsh hypervisor-cpu-baseline virsh_domcapabilities.xml --features "${guest[@]}" >supported_features.xml
