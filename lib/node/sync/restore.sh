# shellcheck shell=bash
# The part of a restore that must go on when the command dies. The command sends it, so it suits nodes of every release.
set -euo pipefail
# health.sh reports this file, so that a restore that has reached only some nodes does not go unnoticed.
# It holds what the command has noted of the cluster before the restore.
RESTORE_MARKER=/var/lib/virt-cluster/restoring

await_earlier_restore() {
  await_unit restore
}

former_state() {
  [[ ! -e $RESTORE_MARKER ]] || cat "$RESTORE_MARKER"
}

is_not_restoring() {
  [[ ! -e $RESTORE_MARKER ]]
}

# begin_restore FORMER_STATE
begin_restore() {
  printf %s "$1" >"$RESTORE_MARKER.new"
  sync "$RESTORE_MARKER.new"
  mv "$RESTORE_MARKER.new" "$RESTORE_MARKER"
  sync "${RESTORE_MARKER%/*}"
}

end_restore() {
  rm -f "$RESTORE_MARKER"
}

# Stops every container, puts a controller's staged data in place, and starts the kubelet again.
restart_on_restored_data() {
  local former=/var/lib/etcd/before-restore
  await_earlier_restore
  if [[ -d $former && -d /var/lib/etcd/staged/member ]]; then
    mv --backup=numbered -T "$former" "$former-$(date -u -r "$former" +%Y%m%dT%H%M%SZ)"
  fi
  detached restore halt_and_resume
}

halt_and_resume() {
  halt_node
  resume_node
}

# move_pod_ranges OLD NEW...: the pod network may correct its file only after the first pods have started.
move_pod_ranges() {
  while (($#)); do
    find /etc/cni/net.d -type f -exec sed -i "s,\"${1//./\\.}\",\"$2\",g" {} +
    # This route leads to the node that had the range before.
    ip route delete "$2" 2>/dev/null || true
    shift 2
  done
  restart_on_restored_data
}

# complete_node [mark]: a Node that has registered anew lacks its annotations, and a controller's lacks its role.
complete_node() {
  if [[ $1 ]]; then
    PATH=/opt/bin:$PATH kubeadm init phase mark-control-plane --config /var/lib/virt-cluster/kubeadm-init.yaml
  fi
  systemctl try-restart virt-cluster-maintain
}
