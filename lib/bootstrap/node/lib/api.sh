# shellcheck shell=bash
# Requests to the cluster. Only an answer that its CA vouches for counts.

cluster_curl() {
  local output
  if output=$(curl --silent --show-error --noproxy '*' --connect-timeout 2 --max-time 10 "$@" 2>&1); then
    printf '%s\n' "$output"
  else
    not_yet "${output%%$'\n'*}"
  fi
}

# api PATH [CURL OPTION...]: as this node.
api() {
  cluster_curl --cacert "$CONFIG/pki/ca.crt" --cert "$CONFIG/node.pem" "${@:2}" "https://$API_HOST:$API_PORT$1"
}

# Any status will do: a server that is not ready still shows that a cluster exists.
api_answers() {
  api /livez &>/dev/null
}

# An API that is ready is not enough: joining needs the configuration that kubeadm init publishes after that.
cluster_takes_nodes() {
  api /api/v1/namespaces/kube-system/configmaps/kubelet-config --fail >/dev/null
}

# On controllers only.
admin_kubectl() {
  kubectl --server "https://$API_HOST:$API_PORT" --certificate-authority "$CONFIG/pki/ca.crt" --cache-dir "$RUN/kubectl" \
    --client-certificate "$CONFIG/admin.pem" --client-key "$CONFIG/admin.pem" --request-timeout "${REQUEST_TIMEOUT:-30s}" "$@"
}

# Sets SERVER_MINOR.
read_server_version() {
  SERVER_MINOR=$(api /version --fail | sed -nE 's/.*"gitVersion": *"v1\.([0-9]+)\..*/\1/p') && [[ $SERVER_MINOR ]]
}

refuse_version_skew() {
  local minor=${KUBERNETES_VERSION#1.} behind
  await "the API's version" read_server_version
  behind=$((SERVER_MINOR - ${minor%.*}))
  ((behind >= 0 && behind <= ALLOWED_SKEW)) && return
  fail "refusing to join: this node has Kubernetes $KUBERNETES_VERSION and the cluster runs 1.$SERVER_MINOR." \
    "A $ROLE may be $ALLOWED_SKEW minor versions behind, and none ahead. Change its kubernetesVersion and restart it, or upgrade the cluster"
}

# patch_node SUBRESOURCE PATCH [CURL OPTION...]
patch_node() {
  api "/api/v1/nodes/$NODE_NAME$1" --request PATCH --header 'Content-Type: application/strategic-merge-patch+json' --data "$2" "${@:3}" >/dev/null
}

# kubeadm will not join under the name of a Ready Node. That Node is this one's earlier life, so say that it has ended.
disown_earlier_node() {
  patch_node /status '{"status":{"conditions":[{"type":"Ready","status":"Unknown","reason":"Rejoining"}]}}'
}
