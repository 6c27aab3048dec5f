# shellcheck shell=bash
# Every script on a node sources this first. It loads node.env and has the helpers for files, waiting and the status.
# A "mark" is an empty file in $STATE which records that a step is finished.

export PATH=/opt/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export LC_ALL=C
CONFIG=/etc/virt-cluster
STATE=/var/lib/virt-cluster
RUN=/run/virt-cluster
EXTRA_CA=$CONFIG/extra-ca.crt
mkdir -p "$STATE" "$RUN"

# shellcheck source=/dev/null
source "$CONFIG/node.env"

is_controller() {
  [[ $ROLE == controller ]]
}

marked() {
  [[ -e $STATE/$1 ]]
}

# mark NAME: flushes all earlier writes first, so that a power cut cannot leave a mark without its work.
mark() {
  sync
  touch "$STATE/$1"
  sync "$STATE/$1" "$STATE"
}

# replace_file PATH [MODE]: writes standard input to the file. A power cut leaves the old file or the new one,
# and a full disk the old one. It checks each step, because some callers run without errexit.
replace_file() {
  local new
  mkdir -p "$(dirname "$1")" && new=$(mktemp "$1.XXXXXX") || return
  cat >"$new" && chmod "${2:-0644}" "$new" && sync "$new" && mv -f "$new" "$1" && return
  rm -f "$new"
  return 1
}

json_string() {
  local text=${1//\\/\\\\}
  text=${text//\"/\\\"}
  printf '"%s"' "${text//[^[:print:]]/ }"
}

# write_status [WHAT THE NODE WAITS FOR]: writes the file that "virt-cluster status" reads.
write_status() {
  local last_error
  last_error=$(cat "$STATE/last-error" 2>/dev/null || true)
  printf '{"phase":%s,"waitingFor":%s,"lastError":%s,"updatedAt":"%s"}\n' \
    "$(json_string "$PHASE")" "$(json_string "${1:-}")" "$(json_string "$last_error")" "$(date -u +%FT%TZ)" |
    replace_file "$STATE/status.json"
}

without_passwords() {
  sed -E 's,(//)[^/[:space:]]*@,\1***@,g'
}

say() {
  echo "$*" | without_passwords
}

phase() {
  PHASE=$1
  say "phase: $PHASE"
  write_status
}

record_error() {
  say "$*" >"$STATE/last-error"
  say "error: $*" >&2
  write_status
}

# Records the error and ends the script, which systemd then starts again.
fail() {
  record_error "$*"
  exit 1
}

# await WHAT COMMAND...: repeats the command until it succeeds. Its last line on standard error is the reason to wait.
# The command runs without errexit, so it must check each of its steps.
await() {
  local what=$1 message told='' told_at=0 started=$SECONDS
  shift
  until "$@" 2>"$RUN/reason"; do
    message=$(say "$what: $(grep . "$RUN/reason" | tail -n 1)")
    # Repeat a reason only once a minute. Numbers are ignored, because reasons often differ only in a measured time.
    if [[ ${message//[0-9]/} != "$told" ]] || ((SECONDS - told_at >= 60)); then
      say "waiting for $message"
      write_status "$message"
      told=${message//[0-9]/} told_at=$SECONDS
    fi
    sleep $((SECONDS - started < 120 ? 1 : 5))
  done
  [[ -z $told ]] || write_status
}

# not_yet REASON: fails with the reason on standard error, where await looks for it.
not_yet() {
  say "$*" >&2
  return 1
}

# accepts_connections HOST PORT: tests whether a TCP connection can be made, whatever protocol the server speaks.
# It uses curl because Flatcar's bash has no /dev/tcp, and HTTP because Fedora's curl has no telnet.
accepts_connections() {
  local host=$1 seconds_to_connect
  if [[ $host == *:* ]]; then host="[$host]"; fi
  seconds_to_connect=$(curl --silent --head --globoff --noproxy '*' --max-time 2 --output /dev/null \
    --write-out '%{time_connect}' "http://$host:$2/" || true)
  # The time stays zero if no connection was made.
  [[ $seconds_to_connect == *[1-9]* ]]
}

system_ca_bundle() {
  local fedora=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
  if [[ -e $fedora ]]; then echo "$fedora"; else echo /etc/ssl/certs/ca-certificates.crt; fi
}

# Exports the proxy and the extra CAs. Use it only for downloads and image pulls, and never before kubeadm,
# which would copy the proxy into the control plane's pods.
use_download_settings() {
  if [[ $PROXY ]]; then
    export http_proxy=$PROXY https_proxy=$PROXY no_proxy=$NO_PROXY_LIST
    export HTTP_PROXY=$PROXY HTTPS_PROXY=$PROXY NO_PROXY=$NO_PROXY_LIST
  fi
  if [[ -s $EXTRA_CA ]]; then
    # Build a separate bundle, because update-ca-certificates reads from below /usr, which may be read-only.
    cat "$(system_ca_bundle)" "$EXTRA_CA" | replace_file "$RUN/ca-bundle.crt"
    export SSL_CERT_FILE=$RUN/ca-bundle.crt CURL_CA_BUNDLE=$RUN/ca-bundle.crt
  fi
}
