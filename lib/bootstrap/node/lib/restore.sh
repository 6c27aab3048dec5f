# shellcheck shell=bash
# Puts a snapshot in the place of etcd's data. Each step can be repeated, and only the last changes that data.

STAGED=$ETCD_DATA/staged

# This controller, as etcd's --initial-cluster names it.
own_peer() {
  find_node_address && claim_advertised_address && echo "$NODE_NAME=https://$ADVERTISED_ADDRESS:2380"
}

# stage_restore PEERS CLUSTER_NAME: of the snapshot on standard input, with the tool in etcd's own image.
stage_restore() {
  local image tools=$RUN/etcd-image tool peer result=0
  peer=$(own_peer)
  rm -rf "$STAGED" "$STAGED.new"
  (umask 077 && cat >"$STAGED.db")
  snapshot_is_whole "$STAGED.db" || not_yet 'the snapshot did not arrive whole'
  image=$(awk '$1 == "image:" { print $2 }' "$KUBERNETES/manifests/etcd.yaml")
  mkdir -p "$tools"
  ctr --namespace k8s.io images unmount --rm "$tools" &>/dev/null || true
  ctr --namespace k8s.io images mount "$image" "$tools" >/dev/null
  # Images of etcd 3.5 may lack etcdutl.
  tool=$tools/usr/local/bin/etcdutl
  [[ -x $tool ]] || tool=$tools/usr/local/bin/etcdctl
  # With a revision from the future, clients drop what they have cached.
  "$tool" snapshot restore "$STAGED.db" --data-dir "$STAGED.new" --name "$NODE_NAME" --initial-advertise-peer-urls "${peer#*=}" \
    --initial-cluster "$1" --initial-cluster-token "$2" --bump-revision 1000000000 --mark-compacted >&2 || result=$?
  ctr --namespace k8s.io images unmount --rm "$tools" >/dev/null
  rm "$STAGED.db"
  ((result == 0)) && sync && mv "$STAGED.new" "$STAGED"
}

halt_node() {
  systemctl stop kubelet
  await 'the containers to end' no_container_runs
}

# The snapshot may give this node another range for its pods, so the pod network starts over as after a boot.
resume_node() {
  local link
  if [[ -d $STAGED/member ]]; then
    if [[ -d $ETCD_DATA/member ]]; then
      rm -rf "$ETCD_DATA/before-restore"
      mv "$ETCD_DATA/member" "$ETCD_DATA/before-restore"
    fi
    mv "$STAGED/member" "$ETCD_DATA/member"
    sync
  fi
  for link in cni0 flannel.1 flannel-v6.1; do ip link delete "$link" 2>/dev/null || true; done
  rm -rf "$STAGED" /run/flannel/subnet.env /var/lib/cni/networks
  systemctl start kubelet
}
