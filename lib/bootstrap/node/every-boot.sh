# shellcheck shell=sh
# cloud-init notes a first-boot step as done before it runs it, so a power cut could skip one for good.
# Until the bootstrap is done, make every boot a first boot. The node then also takes a seed that was corrected.
[ -e /var/lib/virt-cluster/done ] || rm -f /var/lib/cloud/instance/sem/config_* /etc/virt-cluster/addons/*
sync
