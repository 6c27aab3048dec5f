# shellcheck shell=bash
# Runs a function of the script that the command has sent as a systemd unit, so that a lost connection cannot stop it.

await_unit() {
  while systemctl --quiet is-active "virt-cluster-$1.service"; do sleep 1; done
}

# detached NAME FUNCTION ARGUMENT...: first waits for an earlier run under this name.
detached() {
  local unit=virt-cluster-$1.service script=$RUN/detached-$1.sh started=$EPOCHSECONDS
  await_unit "$1"
  { echo "$SENT_SCRIPT" && printf '%q ' "${@:2}"; } | replace_file "$script" 0600
  # Under SELinux, env takes the unit out of systemd's own domain.
  systemd-run --quiet --wait --collect --unit "$unit" --property SyslogIdentifier=virt-cluster \
    /usr/bin/env /usr/bin/bash "$script" && return
  journalctl --unit "$unit" --since "@$started" --output cat | tail -n 12 >&2
  return 1
}
