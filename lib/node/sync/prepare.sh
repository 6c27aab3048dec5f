# shellcheck shell=bash
# The part of a change that comes before the node is touched: downloads and new certificates.

PREPARED=$CHANGE/prepared

# With the mirrors, the proxy and the versions that the change brings.
fetch_software() (
  local name
  # shellcheck source=/dev/null
  source "$CHANGE/node.env"
  PROGRAMS=$PREPARED$PROGRAMS CNI_PLUGINS=$PREPARED$CNI_PLUGINS DOWNLOADS=$PREPARED/downloads
  # shellcheck disable=SC2034 # The downloads in common.sh read it.
  EXTRA_CA=$CHANGE/extra-ca.crt
  if wants install-packages; then
    download_once install_packages "${DISK_PACKAGES[@]}" && start_guest_agent || return
  fi
  for name in containerd runc cni-plugins; do
    if wants "install-$name"; then download_once "download_${name//-/_}" || return; fi
  done
  rm -rf "$DOWNLOADS"
)

# kubeadm puts only the CA that signs into a kubeconfig, and during a rotation its user must trust two.
issue_kubeconfigs() {
  local name folder=$PREPARED/etc/kubernetes
  if is_controller; then
    for name in admin controller-manager scheduler; do
      kubeadm init phase kubeconfig "$name" --kubeconfig-dir "$folder" --config "$CHANGE/kubeadm-certs.yaml" || return
    done >/dev/null
  fi
  cp --preserve=mode /etc/kubernetes/kubelet.conf "$folder/" &&
    sed -i "s|\(certificate-authority-data:\) .*|\1 $(base64 -w 0 "$CHANGE/pki/ca.crt")|" "$folder"/*.conf
}

# kubeadm keeps a certificate that exists, so it is given a folder that holds the CAs alone.
issue_certificates() {
  local name pki=$PREPARED/etc/kubernetes/pki
  [[ ${ACTIONS[*]} == *issue-* ]] || return 0
  mkdir -p "$pki/etcd"
  for name in {,etcd/,front-proxy-}ca.{crt,key} sa.{key,pub}; do ln -s "$CHANGE/pki/$name" "$pki/$name"; done
  sed "/^kind: ClusterConfiguration/a certificatesDir: $pki" "$CHANGE/kubeadm.yaml" >"$CHANGE/kubeadm-certs.yaml"
  for name in apiserver etcd-server etcd-peer all; do
    if ! is_controller || ! wants "issue-$name"; then continue; fi
    kubeadm init phase certs "$name" --config "$CHANGE/kubeadm-certs.yaml" >/dev/null || return
  done
  if wants issue-all; then issue_kubeconfigs; fi
}

# From the command, or from the bundle that the change brings.
take_new_image() (
  # shellcheck source=/dev/null
  source "$CHANGE/node.env"
  EXTRA_CA=$CHANGE/extra-ca.crt take_images echo "$1"
)

# Before an upgrade, etcd can get a release that is not in kubeadm's list.
pull_new_images() {
  local index image
  kubeadm config images pull --config "$CHANGE/kubeadm.yaml"
  for index in "${!WRITES[@]}"; do
    [[ ${WRITES[index]} == */manifests/etcd.yaml ]] || continue
    image=$(sed -nE 's/^[ -]*image: "?([^"]+)"?$/\1/p' "$CHANGE/new/$index")
    take_new_image "$image"
    pull_request "$image" | "${PULL_COMMAND[@]}" --data-binary @- --max-time 300
  done
}

# Adds what was prepared to the files that the change writes.
prepare() {
  local file
  mkdir -p "$PREPARED" && fetch_software && issue_certificates || return
  # This only shortens the time without the pod. It can fail for want of a mirror that the same change brings.
  if wants pull-images; then pull_new_images &>/dev/null; fi
  while IFS= read -rd '' file; do
    MODES+=("$(stat -c %a "$file")")
    mv "$file" "$CHANGE/new/${#WRITES[@]}" || return
    WRITES+=("${file#"$PREPARED"}")
  done < <(find "$PREPARED" -type f -print0)
}
