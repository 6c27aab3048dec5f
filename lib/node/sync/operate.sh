# shellcheck shell=bash
# What the command does with a node's etcd, certificates and release. The libraries that do the work are sent with it.
# They read the node's own node.env, which until a sync has only the variables of the release that has written it.
set -euo pipefail
# shellcheck disable=SC2034 # The libraries read these.
PHASE='done' ETCD_HOSTS=127.0.0.1

# Prints a line for each etcd member: its id, "voter" or "learner", "healthy" or "down", and its name.
report_members() {
  local id address kind name health
  list_members
  while read -r id address kind name; do
    cluster_curl "${ETCD_CURL[@]}" "https://$address:2379/health" &>/dev/null && health=healthy || health=down
    echo "$id $kind $health $name"
  done <<<"$MEMBERS"
}

# Prints a line for each certificate: a short name, and when it expires in seconds since 1970.
report_certificates() {
  local file name
  for file in "${CONTROL_PLANE_CERTIFICATES[@]}" "$KUBELET_CERTIFICATE"; do
    [[ -e $file ]] || continue
    name=$(sed -E 's,^.*/kubelet-client.*,kubelet,; s,^/etc/kubernetes/(pki/)?,,; s,\.crt$,,' <<<"$file")
    echo "$name $(end_of "$file")"
  done
}

report_peer() {
  if marked joined; then own_peer; fi
}

renew_certificates() {
  renew_control_plane_certificates now
}

# replace_keys USER: takes the authorized keys on standard input.
replace_keys() {
  replace_file "/etc/ssh/virt-cluster/$1"
}

# upgrade kubeadm|kubelet VERSION
upgrade() {
  case $1 in
    kubeadm) detached upgrade upgrade_with_kubeadm "$2" ;;
    kubelet) detached upgrade upgrade_kubelet "$2" ;;
  esac
}
