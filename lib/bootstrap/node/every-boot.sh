# shellcheck shell=sh
# cloud-init notes a first-boot step as done before it runs it, so a power cut could skip one for good.
# Until the bootstrap is done, every boot is therefore a first boot, and takes a corrected seed too.
[ -e /var/lib/virt-cluster/done ] || rm -f /var/lib/cloud/instance/sem/config_* /etc/virt-cluster/addons/*
sync
