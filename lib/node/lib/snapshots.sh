# shellcheck shell=bash
# Regular snapshots of this controller's etcd, in the format of "etcdctl snapshot save".

SNAPSHOTS=$STATE/snapshots

# A snapshot ends with the SHA-256 of what comes before.
snapshot_is_whole() {
  local actual recorded
  actual=$(head -c -32 "$1" | sha256sum | cut -d' ' -f1)
  recorded=$(tail -c 32 "$1" | od -An -v -tx1 | tr -d ' \n')
  [[ $actual == "$recorded" ]]
}

# Writes a snapshot to standard output. etcd's JSON gateway sends it as lines with a piece of base64 each.
stream_snapshot() {
  curl --silent --show-error --noproxy '*' --max-time 1800 "${ETCD_CURL[@]}" \
    --data '{}' https://127.0.0.1:2379/v3/maintenance/snapshot |
    sed -nE 's/.*"blob": *"([^"]*)".*/\1/p' | base64 -d
}

take_snapshot() {
  local partial=$SNAPSHOTS/partial
  stream_snapshot >"$partial" && snapshot_is_whole "$partial" && sync "$partial" &&
    mv "$partial" "$SNAPSHOTS/etcd-$(date -u +%Y%m%dT%H%M%SZ).db" && return
  rm -f "$partial"
  return 1
}

# past_snapshots [TEST...]: oldest first. A clock that has jumped leaves dates in the future. Such a snapshot is neither
# counted nor deleted, because either its date or the clock may be the wrong one.
past_snapshots() {
  find "$SNAPSHOTS" -name 'etcd-*.db' "$@" | sort |
    awk -v now="$SNAPSHOTS/etcd-$(date -u +%Y%m%dT%H%M%SZ).db" '$0 <= now'
}

snapshot_if_due() {
  ((SNAPSHOTS_KEPT > 0)) || return 0
  install -d -m 0700 "$SNAPSHOTS"
  [[ -z $(past_snapshots -mmin "-$SNAPSHOT_MINUTES" ! -newermt now) ]] || return 0
  take_snapshot || return
  past_snapshots | head -n "-$SNAPSHOTS_KEPT" | xargs -r rm
}
