# shellcheck shell=bash
# Keeps a node's certificates valid. Nothing here needs the API, so it also revives a cluster that was off for too long.

RENEWED_FILES=(pki {admin,controller-manager,scheduler}.conf)
RENEWAL_BACKUP=$STATE/before-renewal.tar
CONTROL_PLANE_CERTIFICATES=(
  "$KUBERNETES"/pki/{apiserver{,-etcd-client,-kubelet-client},front-proxy-client,etcd/{server,peer}}.crt
  "$KUBERNETES"/{admin,controller-manager,scheduler}.conf
)
KUBELET_CERTIFICATE=/var/lib/kubelet/pki/kubelet-client-current.pem

# Prints when the certificate in a PEM file or a kubeconfig expires, in seconds since 1970.
# The date of uutils, which Ubuntu has, may not read OpenSSL's usual format.
end_of() {
  local end
  end=$(if [[ $1 == *.conf ]]; then awk '/client-certificate-data:/ { print $2 }' "$1" | base64 -d; else cat "$1"; fi |
    openssl x509 -noout -enddate -dateopt iso_8601) && date -d "${end#*=}" +%s
}

is_not_valid_yet() {
  local start
  start=$(openssl x509 -noout -startdate -dateopt iso_8601 <"$1") && (($(date -d "${start#*=}" +%s) > EPOCHSECONDS))
}

# A certificate is due for renewal in the last third of its life. That life is counted from the file's date,
# because kubeadm backdates certificates to their CA's start.
due_time_of() {
  local end written
  end=$(end_of "$1") && written=$(stat -c %Y "$1") && echo $((end - (end - written) / 3))
}

# This is asked every few seconds, so the files are read again only once one has changed, or could not be read.
any_certificate_is_due() {
  local note=$RUN/first-due file stamps due first='' noted=''
  stamps=$(stat --printf '%i %z;' "${CONTROL_PLANE_CERTIFICATES[@]}")
  [[ ! -e $note ]] || read -r first noted <"$note"
  if [[ $noted != "$stamps" ]]; then
    first=''
    for file in "${CONTROL_PLANE_CERTIFICATES[@]}"; do
      if due=$(due_time_of "$file"); then first=$((${first:-due} < due ? ${first:-due} : due)); else stamps=''; fi
    done
    echo "$first $stamps" >"$note"
  fi
  [[ $first ]] && ((EPOCHSECONDS >= first))
}

# Restarts the controller manager and the scheduler, which read their credentials only at start.
# The API server and etcd reload theirs, so the API stays up.
restart_credential_holders() {
  pkill --full -- "--kubeconfig=$KUBERNETES/(controller-manager|scheduler).conf" || true
}

# Whether sync is changing this node. The hour keeps a change that never ends from holding up a renewal.
change_is_open() {
  [[ $(find "$STATE/change/plan.sh" -mmin -60 ! -newermt '1 hour' 2>/dev/null) ]]
}

# renew_control_plane_certificates [now]: without "now", it renews only when a certificate is due.
renew_control_plane_certificates() (
  exec 9>"$RUN/renewal.lock" && flock 9 || return
  # kubeadm overwrites in place, and cannot renew what a power cut has left half written. So keep a backup meanwhile.
  if [[ -e $RENEWAL_BACKUP ]]; then
    tar -C "$KUBERNETES" -xf "$RENEWAL_BACKUP" || return
  else
    [[ ${1:-} ]] || { any_certificate_is_due && ! change_is_open; } || return 0
    (umask 077 && tar -C "$KUBERNETES" -cf "$RENEWAL_BACKUP.new" "${RENEWED_FILES[@]}") &&
      sync "$RENEWAL_BACKUP.new" && mv "$RENEWAL_BACKUP.new" "$RENEWAL_BACKUP" && sync "$STATE" || return
  fi
  kubeadm certs renew all --config "$INIT_CONFIG" >/dev/null || return
  sync
  restart_credential_holders
  rm "$RENEWAL_BACKUP"
  say "renewed the control plane's certificates"
)

# Restarts a kubelet whose certificate expired while it ran. At its start it asks for a new one with the node's
# own credential. One that was issued while the clocks were ahead is not valid yet, which the kubelet does not notice.
revive_kubelet() {
  local end started
  [[ -e $KUBELET_CERTIFICATE ]] || return 0
  if [[ $(find -L "$KUBELET_CERTIFICATE" -newermt '10 minutes') ]] && is_not_valid_yet "$KUBELET_CERTIFICATE"; then
    say "the kubelet's certificate is dated in the future; restarting it to get a new one"
    rm -f "${KUBELET_CERTIFICATE%/*}"/kubelet-{client,server}-*.pem
    systemctl try-restart kubelet
    return
  fi
  end=$(end_of "$KUBELET_CERTIFICATE") || return
  started=$(systemctl show kubelet --property ActiveEnterTimestamp --timestamp unix --value)
  [[ $started ]] && ((${started#@} <= end && end < EPOCHSECONDS)) || return 0
  say "the kubelet's certificate has expired; restarting it to get a new one"
  systemctl try-restart kubelet
}
