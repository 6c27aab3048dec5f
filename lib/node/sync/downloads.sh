# shellcheck shell=bash
# Tries a change of the proxy, a mirror, a CA or a login. A healthy node has its images, so its health says nothing of
# these. plan.sh lists calls of the checks below: those in MUST_WORK try a changed setting for what it is for, and those
# in MUST_KEEP_WORKING count only if they passed before the change, so that a node which reaches nothing can be changed.

CURL_TIMED_OUT=28
CURL_DISTRUSTS=60

# ask URL CA_FILE CURL_OPTION...: sets STATUS, CHALLENGE and REASON. The server may also have the CA of the file.
# The URL may hold a login, so it is not among curl's arguments.
ask() {
  local bundle=$PREPARED/ca-$BASHPID.crt answer result
  cat "${CURL_CA_BUNDLE:-$(system_ca_bundle)}" "$2" >"$bundle" 2>/dev/null
  answer=$(curl --silent --globoff --location --max-time 10 --cacert "$bundle" --proxy-cacert "$bundle" \
    --output /dev/null --write-out '%{http_code}\n%header{www-authenticate}\n%{errormsg}' "${@:3}" \
    --config <(echo "url = $(json_string "$1")"))
  result=$?
  { read -r STATUS && read -r CHALLENGE && read -r REASON; } <<<"$answer"
  REASON=${REASON:-it answers with the status $STATUS}
  return "$result"
}

# answers URL [CA_FILE]
answers() {
  { ask "$1" "$2" --head && [[ $STATUS != 407 && $STATUS != 50[234] ]]; } || not_yet "$1 cannot be used: $REASON"
}

# has_file URL
has_file() {
  { ask "$1" '' --head && [[ $STATUS == 200 ]]; } || not_yet "$1 cannot be downloaded: $REASON"
}

has_kubernetes() {
  local path
  read -r path _ < <(ARCH=$(architecture) release_files kubelet "$KUBERNETES_VERSION")
  has_file "$KUBERNETES_MIRROR$path"
}

has_github() {
  answers "$GITHUB_MIRROR/"
}

has_packages() {
  local suite
  [[ $APT_MIRROR ]] && command -v apt-get >/dev/null || return 0
  suite=$APT_MIRROR/dists/$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  has_file "$suite/InRelease" || has_file "$suite/Release"
}

# is_trusted URL CA_FILE: a server that cannot be reached says nothing of its CA.
is_trusted() {
  ask "$1" "$2" --head || (($? != CURL_DISTRUSTS)) || not_yet "$1 is not trusted: $REASON"
}

# accepts_login URL CA_FILE BASE64: as "docker login" does. A server that cannot be reached says nothing of the login.
accepts_login() {
  local url=$1 service=()
  ask "$url" "$2" && [[ $STATUS == 401 ]] || return 0
  if [[ $CHALLENGE =~ ^[Bb]earer.*realm=\"([^\"]*) ]]; then
    url=${BASH_REMATCH[1]}
    if [[ $CHALLENGE =~ service=\"([^\"]*) ]]; then service=(--get --data-urlencode "service=${BASH_REMATCH[1]}"); fi
  fi
  ask "$url" "$2" "${service[@]}" --header @- <<<"Authorization: Basic $3"
  [[ $STATUS != 40[13] ]] || not_yet "$1 refuses the login: $REASON"
}

# Whatever it says of the target, the proxy itself must answer and accept its login. It may wait for the target.
proxy_answers() {
  local status result seconds_to_connect reason
  read -r status result seconds_to_connect reason < <(curl --silent --head --noproxy '' --max-time 10 \
    ${CURL_CA_BUNDLE:+--proxy-cacert "$CURL_CA_BUNDLE"} --output /dev/null \
    --write-out '%{http_connect} %{exitcode} %{time_connect} %{errormsg}' "https://${IMAGE_REPOSITORY%%/*}/v2/")
  [[ $status != 000 && $status != 407 ]] || [[ $result == "$CURL_TIMED_OUT" && $seconds_to_connect == *[1-9]* ]] ||
    not_yet "the proxy $PROXY cannot be used: $reason"
}

# pulls IMAGE: the node has the image, and it is named by its digest, so nothing is downloaded and no tag moves.
pulls() {
  local answer reason
  answer=$(pull_request "$1" | "${PULL_COMMAND[@]}" --data-binary @- --max-time 20 --dump-header -)
  [[ $answer != *'grpc-status: 0'* ]] || return 0
  # The cause comes last, after the image's name and the URL in quotes.
  reason=$(sed -nE 's/^grpc-message: (.*": )?//p' <<<"$answer" | tr -d '\r')
  not_yet "the image ${1%@*} can no longer be pulled: ${reason:-the registry does not answer}"
}

# Prints a check for one image of each repository that the node's containers are from.
pulls_in_use() {
  local ctr=(ctr --namespace k8s.io --connect-timeout 2s)
  awk 'FILENAME == ARGV[1] { used[$2]; next }
    $1 in used && $1 ~ /\// { sub(/(:[^:\/@]*)?(@.*)?$/, "", $1); if (!seen[$1]++) print "pulls " $1 "@" $3 }' \
    <("${ctr[@]}" containers list) <("${ctr[@]}" images list)
}

# run_checks CHECK...: side by side, with the settings that the node has now. It prints those that pass.
run_checks() (
  local check
  # shellcheck source=/dev/null
  source "$CONFIG/node.env"
  use_download_settings
  for check; do eval "$check" && echo "$check" & done
  wait
)

note_working_downloads() {
  local pulls
  ((${#MUST_KEEP_WORKING[@]})) || return 0
  mapfile -t pulls < <(pulls_in_use)
  mapfile -t -O "${#MUST_WORK[@]}" MUST_WORK < <(run_checks "${MUST_KEEP_WORKING[@]}" "${pulls[@]}")
} 2>/dev/null

# A check gets three tries, so that one lost packet undoes no change.
try_downloads() {
  local reasons=$PREPARED/reasons
  for _ in 1 2 3; do
    ((${#MUST_WORK[@]})) || return 0
    mapfile -t MUST_WORK < <(printf '%s\n' "${MUST_WORK[@]}" | grep -vxFf <(run_checks "${MUST_WORK[@]}" 2>"$reasons"))
    ((${#MUST_WORK[@]} == 0)) || sleep 1
  done
  ((${#MUST_WORK[@]} == 0)) || not_yet "$(sort -ur "$reasons" | cut -c -500 | head -n 5)"
}
