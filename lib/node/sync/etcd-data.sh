# shellcheck shell=bash
# Puts a snapshot in the place of etcd's data. Each step can be repeated, and only the last changes that data.

STAGED=$ETCD_DATA/staged

# Prints this controller's entry for etcd's --initial-cluster.
own_peer() {
  find_node_address && claim_advertised_address && echo "$NODE_NAME=https://$ADVERTISED_ADDRESS:2380"
}

# download_etcdutl VERSION: takes it from etcd's release on GitHub, and leaves it in $DOWNLOADS.
download_etcdutl() {
  download_release "$GITHUB_MIRROR" etcd "$1" &&
    tar --no-same-owner -C "$DOWNLOADS" --strip-components 1 -xzf "$VERIFIED_FILE" \
      "etcd-v$1-linux-$ARCH/etcdutl" && rm "$VERIFIED_FILE"
}

# restore_tool FOLDER: prints the path of a program that can restore a snapshot, given the programs of etcd's image.
# Kubernetes' images had no etcdutl up to etcd 3.6.4, and etcdctl can restore only up to etcd 3.5.
restore_tool() {
  local version
  if [[ -x $1/etcdutl ]]; then
    echo "$1/etcdutl"
    return
  fi
  version=$("$1/etcd" --version | sed -n 's/^etcd Version: //p') || return
  if [[ $version == 3.5.* ]]; then
    echo "$1/etcdctl"
  elif download_once download_etcdutl "$version"; then
    echo "$DOWNLOADS/etcdutl"
  else
    not_yet "the image of etcd $version has no etcdutl, and etcd's release could not be downloaded." \
      "Check mirrors.github"
  fi
}

# stage_restore PEERS CLUSTER_NAME: turns the snapshot on standard input into a data folder beside etcd's own.
stage_restore() {
  local image image_root=$RUN/etcd-image tool peer result=0
  peer=$(own_peer)
  rm -rf "$STAGED" "$STAGED.new"
  (umask 077 && cat >"$STAGED.db")
  snapshot_is_whole "$STAGED.db" || not_yet 'the snapshot did not arrive whole'
  image=$(awk '$1 == "image:" { print $2 }' "$KUBERNETES/manifests/etcd.yaml")
  mkdir -p "$image_root"
  ctr --namespace k8s.io images unmount --rm "$image_root" &>/dev/null || true
  ctr --namespace k8s.io images mount "$image" "$image_root" >/dev/null
  # The revision jumps far ahead, so that clients drop what they have cached.
  tool=$(restore_tool "$image_root/usr/local/bin") &&
    "$tool" snapshot restore "$STAGED.db" --data-dir "$STAGED.new" --name "$NODE_NAME" \
      --initial-advertise-peer-urls "${peer#*=}" --initial-cluster "$1" --initial-cluster-token "$2" \
      --bump-revision 1000000000 --mark-compacted >&2 || result=$?
  ctr --namespace k8s.io images unmount --rm "$image_root" >/dev/null
  rm "$STAGED.db"
  ((result == 0)) && sync && mv "$STAGED.new" "$STAGED"
}

halt_node() {
  systemctl stop kubelet
  await 'the containers to end' no_container_runs
}

# Puts the staged data in place, if there is any, and starts the node again.
# The snapshot may give this node another range for its pods, so the pod network starts over as after a boot.
resume_node() {
  local link
  if [[ -d $STAGED/member ]]; then
    if [[ -d $ETCD_DATA/member ]]; then
      mv --backup=numbered -T "$ETCD_DATA/member" "$ETCD_DATA/before-restore"
    fi
    mv "$STAGED/member" "$ETCD_DATA/member"
    sync
  fi
  for link in cni0 flannel.1 flannel-v6.1; do ip link delete "$link" 2>/dev/null || true; done
  rm -rf "$STAGED" /run/flannel/subnet.env /var/lib/cni/networks
  systemctl start kubelet
}
