# shellcheck shell=bash
# Judges the kubelets' requests for serving certificates.
# A requester chooses the text in its request and in its Node, so kubectl prints that text URL-encoded, and names and
# addresses are compared as the hexadecimal bytes that the certificate would hold.

PENDING_REQUESTS='{{range .items}}{{if not .status.conditions}}
{{- urlquery .metadata.name}} {{urlquery .spec.username}} {{.spec.request}}
{{end}}{{end}}'

# A line for each Node: its name, whether it is Ready, and its addresses.
NODE_ADDRESSES='{{range .items}}{{.metadata.name}} ready=
{{- range .status.conditions}}{{if eq .type "Ready"}}{{urlquery .status}}{{end}}{{end}}
{{- range .status.addresses}}{{if eq .type "InternalIP" "ExternalIP"}} {{urlquery .address}}{{end}}{{end}}
{{end}}'

# Prints an IPv4 or IPv6 address as hexadecimal bytes, and fails for other text.
address_bytes() {
  local octet='(0|[1-9][0-9]{0,2})' groups group gap='' bytes=''
  if [[ $1 =~ ^$octet\.$octet\.$octet\.$octet$ ]]; then
    printf '%02X' "${BASH_REMATCH[@]:1}"
  elif [[ $1 =~ ^[0-9a-fA-F]*:[0-9a-fA-F:]*$ ]]; then
    read -ra groups <<<"${1//:/ }"
    for ((group = ${#groups[@]}; group < 8; group++)); do gap+=:0; done
    group=${1/::/$gap:}
    for group in ${group//:/ }; do printf -v bytes '%s%04X' "$bytes" "0x$group"; done
    printf '%s' "$bytes"
  else
    return 1
  fi
}

# requested_names PEM: prints each of the request's alternative names as its ASN.1 tag, a space and its bytes.
requested_names() {
  local found bytes size
  found=$(openssl asn1parse <<<"$1" | grep --text -A 1 ':X509v3 Subject Alternative Name$') || return
  # There must be one such extension. The pattern also skips the header of its list.
  [[ $found =~ ^[^$'\n']*$'\n'[^$'\n']*'[HEX DUMP]:30'([0-7].|81..)([0-9A-F]+)$ ]] || return
  bytes=${BASH_REMATCH[2]}
  while [[ $bytes ]]; do
    [[ $bytes == ??[0-7]* ]] || return
    size=$((2 * 16#${bytes:2:2}))
    echo "${bytes:0:2} ${bytes:4:size}"
    bytes=${bytes:4+size}
  done
}

# names_api -checkhost NAME, names_api -checkip ADDRESS: whether the API's certificate may be valid for it.
names_api() {
  [[ $(openssl x509 -in "$API_CERTIFICATE" -noout "$@") != *'does NOT match'* ]]
}

# check_address NODE BYTES NODES: a Node reports its own addresses, so the claim counts only if nobody else has it.
check_address() {
  local name ready addresses address own=''
  while read -r name ready addresses; do
    for address in ${addresses//%3A/:}; do
      [[ $(address_bytes "$address") == "$2" ]] || continue
      if [[ $name == "$1" ]]; then
        own=$address
      # Where addresses come from DHCP, the last one of a node that is off may have gone to another.
      elif [[ $PLANNED_ADDRESS || $ready == ready=True ]]; then
        not_yet "$address is the address of $name" || return
      fi
    done
  done <<<"$3"
  [[ $own ]] || not_yet 'it names an address that the Node does not have' || return
  [[ $1 == "$NODE_NAME" ]] || ! names_api -checkip "$own" || not_yet "$own is an address of the API"
}

# check_request USER BASE64 NODES: fails with the reason. The signer itself limits the certificate to serving.
check_request() {
  local node=${1#system%3Anode%3A} pem subject names tag bytes
  [[ $node != "$1" ]] || not_yet 'it is not from a node' || return
  [[ $'\n'$3 == *$'\n'"$node "* ]] || not_yet 'there is no such Node' || return
  pem=$(base64 -d <<<"$2")
  # The signer reads the first block, and openssl might pick another.
  [[ $(grep -c -e '-----BEGIN' <<<"$pem") == 1 ]] || not_yet 'it holds more than a request' || return
  subject=$(openssl req -noout -subject -nameopt RFC2253 <<<"$pem" 2>/dev/null)
  [[ $subject == "subject=CN=system:node:$node,O=system:nodes" ]] || not_yet "its subject is not $node" || return
  names=$(requested_names "$pem") || not_yet 'its names cannot be read' || return
  while read -r tag bytes; do
    if [[ $tag == 87 ]]; then
      check_address "$node" "$bytes" "$3" || return
    elif [[ $tag != 82 || ${bytes,,} != "$(printf '%s' "$node" | od -An -v -tx1 | tr -d ' \n')" ]]; then
      not_yet "it has another name than $node" || return
    elif [[ $node != "$NODE_NAME" ]] && names_api -checkhost "$node"; then
      not_yet "$node is a name of the API" || return
    fi
  done <<<"$names"
}

# A request that fails the checks stays pending, because its Node may just not have reported a new address yet.
approve_serving_requests() {
  local requests nodes name user request reason
  requests=$(admin_kubectl get certificatesigningrequests --output "go-template=$PENDING_REQUESTS" \
    --field-selector spec.signerName=kubernetes.io/kubelet-serving) || return
  [[ $requests ]] || return 0
  nodes=$(admin_kubectl get nodes --output "go-template=$NODE_ADDRESSES") || return
  while read -r name user request; do
    [[ $name =~ ^[a-z0-9][a-z0-9.-]{0,200}$ ]] || continue
    if reason=$(check_request "$user" "$request" "$nodes" 2>&1); then
      admin_kubectl certificate approve "$name" >/dev/null && say "approved the serving certificate of ${user##*%3A}"
    elif [[ ! -e $RUN/refused-$name ]]; then
      say "not approving the certificate request $name: $reason"
      touch "$RUN/refused-$name"
    fi
  done <<<"$requests"
}
