# shellcheck shell=bash
# What the command calls to hand a change to a node, to follow it and to confirm it. change.sh does the work.
# A change's state is the name of one file, so that confirming and undoing, which both rename it, exclude each other.
CHANGE=/var/lib/virt-cluster/change
CHANGE_UNIT=virt-cluster-change.service

# The lock keeps a rename from hiding the file while the folder is read.
change_state() {
  [[ -d $CHANGE ]] || return 0
  flock --shared "$CHANGE" find "$CHANGE" -maxdepth 1 -name 'state.*' -printf '%f\n' | cut -d. -f2
}

# advance FROM TO: fails if the change is no longer in the first state.
advance() {
  flock "$CHANGE" mv "$CHANGE/state.$1" "$CHANGE/state.$2" 2>/dev/null && sync "$CHANGE"
}

# stay_while STATE: for at most a second.
stay_while() {
  for _ in {1..10}; do if [[ -e $CHANGE/state.$1 ]]; then sleep 0.1; fi; done
}

begin_staging() {
  if [[ -e $CHANGE/plan.sh && $(change_state) =~ ^(staged|preparing|applying|healthy|undoing)$ ]]; then
    echo 'an earlier change is still under way on this node' >&2
    return 1
  fi
  systemctl stop "$CHANGE_UNIT" 2>/dev/null || true
  rm -rf "$CHANGE"
  install -d -m 0700 "$CHANGE"
  mkdir "$CHANGE"/{lib,new,old,pki,pki/etcd}
}

# stage NAME BASE64
stage() {
  base64 -d <<<"$2" >"$CHANGE/$1"
}

start_change() {
  if ! cmp --silent "$CHANGE/$CHANGE_UNIT" "/etc/systemd/system/$CHANGE_UNIT"; then
    install -m 0644 -t /etc/systemd/system "$CHANGE/$CHANGE_UNIT"
    systemctl daemon-reload
  fi
  systemctl --quiet --no-reload enable "$CHANGE_UNIT"
  touch "$CHANGE/state.staged"
  systemctl start "$CHANGE_UNIT"
}

# Waits until the node wants a confirmation or has ended the change. Prints the state, and then the error if any.
follow_change() {
  local state
  while state=$(change_state) && [[ $state =~ ^(staged|preparing|applying|undoing)$ ]]; do
    # The command that staged it may have died before it could start it.
    systemctl --quiet is-active "$CHANGE_UNIT" || systemctl start "$CHANGE_UNIT"
    stay_while "$state"
  done
  echo "$state"
  cat "$CHANGE/error" 2>/dev/null || true
}

confirm_change() {
  advance healthy kept || true
  follow_change
}
