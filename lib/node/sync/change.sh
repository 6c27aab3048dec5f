#!/bin/bash
# Makes one change to this node, and puts the node back unless it ends healthy and the command confirms that it can
# still log in. It runs as a unit from a folder of its own, so it outlives the command, a power cut and the scripts
# that it replaces. plan.sh in that folder says what to write, what to remove and what to restart.
set -o pipefail
shopt -s nullglob
# shellcheck source=lib/node/lib/common.sh
source "${0%/*}/lib/common.sh"
# shellcheck source=lib/node/lib/host.sh
source "${0%/*}/lib/host.sh"
# shellcheck source=lib/node/lib/fetch.sh
source "${0%/*}/lib/fetch.sh"
# shellcheck source=lib/node/lib/install.sh
source "${0%/*}/lib/install.sh"
# shellcheck source=lib/node/lib/disks.sh
source "${0%/*}/lib/disks.sh"
# shellcheck source=lib/node/lib/additions.sh
source "${0%/*}/lib/additions.sh"
# shellcheck source=lib/node/lib/api.sh
source "${0%/*}/lib/api.sh"
# shellcheck source=lib/node/lib/images.sh
source "${0%/*}/lib/images.sh"
# shellcheck source=lib/node/sync/stage.sh
source "${0%/*}/stage.sh"
# shellcheck source=lib/node/sync/health.sh
source "${0%/*}/health.sh"
# shellcheck source=lib/node/sync/prepare.sh
source "${0%/*}/prepare.sh"
# shellcheck source=lib/node/sync/activate.sh
source "${0%/*}/activate.sh"
# shellcheck source=lib/node/sync/originals.sh
source "${0%/*}/originals.sh"
# shellcheck source=lib/node/sync/downloads.sh
source "${0%/*}/downloads.sh"
# shellcheck source=/dev/null
source "$CHANGE/plan.sh"

wants() {
  [[ " ${ACTIONS[*]} " == *" $1 "* ]]
}

# put SOURCE TARGET CP_OPTION: in one rename. The dot keeps the kubelet from reading a static pod that is half there.
put() {
  local partial=${2%/*}/.virt-cluster-partial
  mkdir -p "${2%/*}/" && cp --remove-destination "$3" "$1" "$partial" &&
    { [[ -L $partial ]] || sync "$partial"; } && mv -fT "$partial" "$2"
}

# A described file is written through a link, as at the first boot. A download is added later and replaces a link,
# which can lead to a program of the image's own.
follow_links() {
  local index
  for index in "${!WRITES[@]}"; do WRITES[index]=$(target_of "${WRITES[index]}") || return; done
}

# Numbers the paths that the change touches, and keeps a copy of each that exists.
back_up() {
  local index path
  TOUCHED=("${WRITES[@]}" "${REMOVALS[@]}" "${!RESTORES[@]}")
  forget_unlisted_originals
  keep_originals "${USER_FILES[@]}" || return
  for index in "${!TOUCHED[@]}"; do
    path=${TOUCHED[index]}
    [[ ! -d $path ]] || not_yet "$path is a folder" || return
    if [[ -e $path || -L $path ]]; then cp --archive "$path" "$CHANGE/old/$index" || return; fi
  done
  declare -p TOUCHED >"$CHANGE/touched.sh" && sync
}

write_new() {
  local index path
  for path in "${!RESTORES[@]}"; do
    put "${RESTORES[$path]}" "$path" --archive || return
    if [[ ${RESTORES[$path]} == /etc/skel/* ]]; then chown --no-dereference --reference="${path%/*}" "$path"; fi
  done
  for index in "${!WRITES[@]}"; do
    chmod "${MODES[index]}" "$CHANGE/new/$index" && put "$CHANGE/new/$index" "${TOUCHED[index]}" --preserve=mode ||
      return
  done
  rm -f -- "${REMOVALS[@]}" && sync
}

# is_unchanged INDEX: a file that could not be written needs no putting back, which would fail in the same way.
is_unchanged() {
  local old=$CHANGE/old/$1 now=${TOUCHED[$1]}
  cmp --silent "$old" "$now" && [[ $(stat --format '%f %u %g' "$old") == "$(stat --format '%f %u %g' "$now")" ]]
}

put_old_back() {
  local index result=0
  for index in "${!TOUCHED[@]}"; do
    if [[ ! -e $CHANGE/old/$index && ! -L $CHANGE/old/$index ]]; then
      rm -f -- "${TOUCHED[index]}" || result=1
    elif ! is_unchanged "$index"; then
      put "$CHANGE/old/$index" "${TOUCHED[index]}" --archive || result=1
    fi
  done
  sync
  return "$result"
}

# The old files are the only way back, so on a full disk the change stays open until there is room for them.
write_old() {
  put_old_back && return
  say 'the old files cannot be put back yet; is the disk full?'
  until put_old_back 2>/dev/null; do sleep 5; done
}

# switch_to "new" or "old": succeeds if the node is healthy afterwards.
switch_to() (
  SIDE=$1
  before_switch
  end_replaced_pods
  "write_$SIDE" || exit
  # The folder of a registry that has lost its files would still keep containerd from the settings for all registries.
  rmdir /etc/containerd/certs.d/*/ 2>/dev/null
  # The node.env of an earlier release lacks these.
  unset USER_PACKAGES USER_UNITS
  # shellcheck source=/dev/null
  source "$CONFIG/node.env"
  activate && await_health && { [[ $SIDE == old ]] || try_downloads; }
)

# finish FROM TO
finish() {
  take_floating_address_back
  advance "$1" "$2"
  rm -rf "${CHANGE:?}"/{plan.sh,new,old,pki,prepared}
  say "the change was $2"
}

undo() {
  say 'undoing the change'
  without_passwords <"$CHANGE/error"
  if ! switch_to old 2>"$CHANGE/undo-error"; then
    { echo 'The old files are back, but the node is not healthy yet:' && cat "$CHANGE/undo-error"; } >>"$CHANGE/error"
  fi
  finish undoing undone
}

await_confirmation() {
  local deadline=$(($(uptime_seconds) + CONFIRM_SECONDS))
  while [[ $(change_state) == healthy ]] && (($(uptime_seconds) < deadline)); do stay_while healthy; done
  if advance healthy undoing; then
    echo "the command did not log in and confirm the change within $CONFIRM_SECONDS s" >"$CHANGE/error"
  fi
  if [[ $(change_state) == kept ]]; then finish kept kept; else undo; fi
}

make_change() {
  advance staged preparing
  say "changing this node: ${#WRITES[@]} files to write, ${#REMOVALS[@]} to remove${ACTIONS[*]:+, then ${ACTIONS[*]}}"
  if ! { follow_links && prepare && back_up; } 2>"$CHANGE/error"; then
    finish preparing refused
    return
  fi
  note_working_downloads
  advance preparing applying
  if switch_to new 2>"$CHANGE/error"; then
    : >"$CHANGE/error"
    take_floating_address_back
    advance applying healthy
    await_confirmation
  else
    advance applying undoing
    undo
  fi
}

state=$(change_state)
case $state in
  staged) make_change ;;
  preparing)
    echo 'the change was interrupted before it touched anything' >"$CHANGE/error"
    finish preparing refused
    ;;
  applying | healthy | undoing)
    [[ $state == undoing ]] || echo 'the change was interrupted before it was confirmed' >"$CHANGE/error"
    [[ $state == undoing ]] || advance "$state" undoing || exit
    # shellcheck source=/dev/null
    source "$CHANGE/touched.sh"
    undo
    ;;
  ?*) finish "$state" "$state" ;;
esac
