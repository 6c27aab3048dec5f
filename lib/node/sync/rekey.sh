# shellcheck shell=bash
# The parts of a rotation that are no change of files. The command sends this script.
set -euo pipefail
KUBELET_PKI=/var/lib/kubelet/pki
KUBELET_KUBECONFIG=/etc/kubernetes/kubelet.conf
# Holds the revision of the keys for which the kubelet was last renewed.
KUBELET_MARKER=/var/lib/virt-cluster/kubelet-keys

kubelet_has_certificates() {
  [[ -e $KUBELET_PKI/kubelet-client-current.pem ]] || return
  [[ -e $KUBELET_PKI/kubelet-server-current.pem ]] ||
    ! grep -qsE '^serverTLSBootstrap: true|rotate-server-certificates(=true|[ "])' /var/lib/kubelet/{config.yaml,kubeadm-flags.env}
}

# tokens_are_newer_than TIME
tokens_are_newer_than() {
  [[ ! $(find -L /var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/*/token ! -newermt "@$1" 2>/dev/null) ]]
}

# within SECONDS COMMAND...
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return
    sleep 0.5
  done
}

# renew_kubelet REVISION SECONDS: a kubelet that starts without certificates asks for new ones with the node's own
# credential. It also gets each of its pods a new token, and leaves the pods running.
renew_kubelet() {
  local server started=$EPOCHSECONDS
  [[ $(cat "$KUBELET_MARKER" 2>/dev/null) != "$1" ]] || return 0
  server=$(grep -m 1 ' server: ' "$KUBELET_KUBECONFIG")
  rm -f "$KUBELET_PKI"/kubelet-{client,server}-*.pem
  systemctl restart kubelet
  if ! within "$2" kubelet_has_certificates; then
    echo 'the kubelet has got no new certificate; see "kubectl get certificatesigningrequests"' >&2
    return 1
  fi
  # The kubelet has written the address of the load balancer, which a controller must not depend on.
  sed -i "s|^ *server: .*|$server|" "$KUBELET_KUBECONFIG"
  # A pod whose ServiceAccount has been deleted never gets a token.
  within 60 tokens_are_newer_than "$started" || true
  sync
  echo "$1" >"$KUBELET_MARKER"
}

# patch_secrets PATCH SELECTOR...: only names and no content pass through kubectl's output.
patch_secrets() {
  local references errors
  references=$(admin_kubectl get secrets --all-namespaces "${@:2}" --output 'go-template={{range .items -}}
{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":"{{.metadata.namespace}}","name":"{{.metadata.name}}"}}
{{end}}')
  [[ $references ]] || return 0
  errors=$(admin_kubectl patch --type merge --patch "$1" --filename - <<<"$references" 2>&1 >/dev/null) && return
  # A Secret that has been deleted meanwhile needs nothing.
  ! grep -v '(NotFound)' <<<"$errors" >&2
}

# The API server stores a Secret again even for an empty patch, if another key than its first has encrypted it.
encrypt_secrets_anew() {
  patch_secrets '{}'
}

# The controller manager fills in a token that is missing. Such tokens hold no date, so a repeat gives the same one.
renew_token_secrets() {
  patch_secrets '{"data":{"token":null}}' --field-selector type=kubernetes.io/service-account-token
}
