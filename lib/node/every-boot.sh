# shellcheck shell=sh
# cloud-init notes a first-boot step as done before it runs it, so a power cut could skip one for good.
# Until the bootstrap is done, make every boot a first boot. The node then also takes a seed that was corrected.
if [ ! -e /var/lib/virt-cluster/done ]; then
  # A restart that the user has asked for must happen once, or the node would never stay up.
  find /var/lib/cloud/instance/sem/ -name 'config_*' ! -name config_power_state_change -delete 2>/dev/null
  rm -f /etc/virt-cluster/addons/*
fi
# If the last boot has left this behind, it names sources in /run that are gone.
rm -f /etc/apt/apt.conf.d/50virt-cluster-first-boot
sync
