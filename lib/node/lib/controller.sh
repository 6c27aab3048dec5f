# shellcheck shell=bash
# How a controller gets into its cluster: it founds it, joins it, or finishes an attempt that was cut short.
# A controller is "blank" while it has no etcd data. The founder creates a cluster only if all the others are blank.

# Starts the TLS server whose certificate tells the founder that this controller is blank, but only if that is true.
say_if_blank() {
  has_etcd_data || [[ -e $KUBERNETES/manifests/etcd.yaml ]] || systemctl start virt-cluster-blank
}

others_are_blank() {
  local index silent=()
  for index in "${!PEER_NAMES[@]}"; do
    cluster_curl --fail --cacert "$CONFIG/pki/ca.crt" --connect-to "::${PEER_HOSTS[index]}:" \
      "https://${PEER_SERVER_NAMES[index]}:$HANDSHAKE_PORT/" &>/dev/null || silent+=("${PEER_NAMES[index]}")
  done
  ((${#silent[@]} == 0)) ||
    not_yet "no API answers, and these controllers have not said that they are blank: ${silent[*]}." \
      "They may hold the cluster's data, so start them"
}

# A controller's Service stays until the controller is taken out of its cluster. This node's own shows that DNS works.
former_founders_are_gone() {
  local name
  for name in "${FORMER_FOUNDERS[@]}"; do
    resolve "$STABLE_NAME." >/dev/null || return
    ! resolve "$name." &>/dev/null ||
      not_yet "no API answers, and ${name%%.*} is deployed and no longer described." \
        "It may hold the cluster's data, so describe and start it again, or delete its Service" || return
  done
}

# Sets WAY to init or join, and succeeds once that way is open.
choose_way() {
  if [[ $FOUNDER ]] && ! api_answers; then
    WAY='init'
    former_founders_are_gone && others_are_blank
  else
    WAY='join'
    cluster_takes_nodes
  fi
}

# This also resumes an earlier attempt: etcd's data is kept, and every phase of kubeadm can be repeated.
found_cluster() {
  local addon
  phase init
  mark founding
  point_api_name
  try_kubeadm init --config "$INIT_CONFIG" --skip-token-print && return
  # kubeadm restarts the kubelet just before its addons, and gives up at their first slow request. To start over would
  # end a control plane that works, and lead to the same place.
  [[ $KUBEADM_ERROR == *'phase addon/'* ]] || fail "$KUBEADM_ERROR"
  for addon in "${KUBEADM_ADDONS[@]}"; do
    await "the API to take $addon" try_kubeadm init phase addon "$addon" --config "$INIT_CONFIG"
  done
}

# Starts the control plane from local files alone. etcd may need this member's vote before any API can answer.
restart_control_plane() {
  local step
  for step in 'certs all' 'kubeconfig all' 'etcd local' 'control-plane all' kubelet-start; do
    # shellcheck disable=SC2086 # a phase and its part
    run_kubeadm init phase $step --config "$INIT_CONFIG"
  done
}

kubelet_has_registered() {
  api "/api/v1/nodes/$NODE_NAME" --fail >/dev/null && [[ -e /var/lib/kubelet/pki/kubelet-client-current.pem ]]
}

finish_join() {
  await 'the kubelet to register' kubelet_has_registered
  run_kubeadm init phase mark-control-plane --config "$INIT_CONFIG"
  run_kubeadm init phase kubelet-finalize all --config "$INIT_CONFIG"
}

# Moves away the data of a member that never became a voter. The latest such data is kept, to be safe.
set_etcd_data_aside() {
  if has_etcd_data; then
    rm -rf "$ETCD_DATA/discarded"
    mv "$ETCD_DATA/member" "$ETCD_DATA/discarded"
  fi
  rm -rf "$ETCD_DATA/member"
  rm -f "$STATE/founding"
  point_api_name
}

# From its next start the kubelet uses this controller's API server, as kubeadm intends, and needs no load balancer.
point_kubelet_at_own_api() {
  local server
  server=$(grep -m 1 ' server: ' "$KUBERNETES/scheduler.conf")
  sed "s|^ *server: .*|$server|" "$KUBERNETES/kubelet.conf" | replace_file "$KUBERNETES/kubelet.conf" 0600
}

# Founds or joins the cluster, as a controller without etcd data.
start_blank() {
  set_etcd_data_aside
  say_if_blank
  phase images
  run_kubeadm init phase preflight --config "$INIT_CONFIG"
  phase discover
  await "the API at $API_HOST:$API_PORT" choose_way
  if [[ $WAY == join ]]; then
    refuse_version_skew
    await 'room in etcd' make_room_in_etcd
  fi
  systemctl stop virt-cluster-blank
  if [[ $WAY == init ]]; then
    found_cluster
  else
    phase join
    run_join
    point_kubelet_at_own_api
  fi
}

join_as_controller() {
  clear_earlier_attempt
  if has_etcd_data && marked founding; then
    found_cluster
    return
  fi
  if has_etcd_data; then
    phase resume
    restart_control_plane
    await "the list of etcd's members" list_members
    if is_voter; then
      finish_join
      return
    fi
    clear_earlier_attempt
  fi
  start_blank
}
