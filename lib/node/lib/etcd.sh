# shellcheck shell=bash
# etcd's membership, through its JSON gateway, because a node has no etcdctl.

ETCD_DATA=/var/lib/etcd
ETCD_CURL=(--fail --cacert "$CONFIG/pki/etcd/ca.crt" --cert "$CONFIG/etcd-client.pem")
# A Cluster API machine has only the certificates that kubeadm made.
if [[ ! -e $CONFIG/etcd-client.pem ]]; then
  ETCD_CURL=(--fail --cacert "$KUBERNETES/pki/etcd/ca.crt"
    --cert "$KUBERNETES/pki/etcd/healthcheck-client.crt" --key "$KUBERNETES/pki/etcd/healthcheck-client.key")
fi
# The seconds for which a learner (a member that has no vote yet) may be unreachable before it counts as abandoned.
# Removing one that was only slow costs it a retry.
LEARNER_PATIENCE=90
declare -A LEARNER_SEEN_AT=()

# etcd creates this folder with one rename, before it takes part in the cluster.
has_etcd_data() {
  [[ -d $ETCD_DATA/member/wal ]]
}

api_server_addresses() {
  admin_kubectl get endpointslice kubernetes --namespace default --output 'jsonpath={.endpoints[*].addresses[0]}'
}

# etcd_call PATH BODY: asks each of ETCD_HOSTS until one answers. By default those are the other controllers.
etcd_call() {
  local addresses address
  addresses=${ETCD_HOSTS:-$(api_server_addresses)} || return
  for address in $addresses; do
    [[ $address != "${ADVERTISED_ADDRESS:-}" ]] || continue
    cluster_curl "${ETCD_CURL[@]}" --data "$2" "https://$address:2379/v3/$1" && return
  done
  not_yet 'no etcd that was asked agrees'
}

# Sets MEMBERS to lines of id, peer address, "voter" or "learner", and name. The list is the quorum's, not one member's.
list_members() {
  local answer member kind
  answer=$(etcd_call cluster/member/list '{"linearizable":true}') || return
  MEMBERS=$(tr -d ' \n' <<<"$answer" | grep -o '{"ID":[^}]*}' | while read -r member; do
    [[ $member == *'"isLearner":true'* ]] && kind=learner || kind=voter
    sed -E 's/.*"ID":"([0-9]+)".*"peerURLs":\["https:\/\/([^"]*):[0-9]+".*/\1 \2 /' <<<"$member" | tr -d '\n'
    echo "$kind $(sed -nE 's/.*"name":"([^"]*)".*/\1/p' <<<"$member")"
  done) && [[ $MEMBERS ]]
}

is_voter() {
  grep -qF " $ADVERTISED_ADDRESS voter " <<<"$MEMBERS"
}

remove_member() {
  etcd_call cluster/member/remove "{\"ID\":\"$1\"}" >/dev/null && say "removed the etcd member $2"
}

# Removes the members that would keep this controller from joining: its own earlier member, and an abandoned learner,
# because etcd takes one learner at a time. Call it only on a controller that has no etcd data.
make_room_in_etcd() {
  local id address kind name
  list_members || return
  while read -r id address kind name; do
    if [[ $address == "$ADVERTISED_ADDRESS" || $name == "$NODE_NAME" ]]; then
      remove_member "$id" 'that this controller had before' || return
    elif [[ $kind == learner ]]; then
      # That time lies ahead once the clock has been set back.
      if [[ -z ${LEARNER_SEEN_AT[$id]:-} ]] || ((LEARNER_SEEN_AT[$id] > SECONDS)) || accepts_connections "$address" 2380; then
        LEARNER_SEEN_AT[$id]=$SECONDS
      fi
      ((SECONDS - LEARNER_SEEN_AT[$id] >= LEARNER_PATIENCE)) ||
        not_yet "the controller at $address is joining" || return
      remove_member "$id" "at $address, a learner that stopped half way" || return
    fi
  done <<<"$MEMBERS"
}
