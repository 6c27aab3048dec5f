# shellcheck shell=bash
# Holds one controller's share of the cluster's lock. The command sends this script, so no node needs to have it.

# In memory, so that a full disk does not keep anybody from the lock. It names the last holder.
LOCK_FILE=/run/virt-cluster.lock
# On disk, so that a holder keeps its claim while the controller restarts.
CLAIM_FILE=/var/lib/virt-cluster/lock-claim

# The kernel gives the start of process 1 in hundredths of a second.
seconds_since_boot() {
  local uptime fields
  read -r uptime _ </proc/uptime
  read -r -a fields </proc/1/stat
  echo $((${uptime%.*} - fields[21] / 100))
}

# hold_lock HOLDER SILENCE_SECONDS CLAIM_SECONDS
# Prints "busy" or "claimed" and the other holder, and ends; or prints "held" and the previous holder. It then answers
# each line of standard input with "held", and ends when the input closes or has been silent for SILENCE_SECONDS.
# If a restart cuts the holder off, nobody else gets the lock in the first CLAIM_SECONDS of the new boot.
hold_lock() {
  local holder=$1 silence_seconds=$2 claim_seconds=$3 previous claimant
  umask 077
  exec 9>>"$LOCK_FILE" || return
  flock --nonblock --conflict-exit-code 75 9
  case $? in
    0) previous=$(<"$LOCK_FILE") ;;
    75) echo "busy $(<"$LOCK_FILE")" && return ;;
    *) return 1 ;;
  esac

  claimant=$(cat "$CLAIM_FILE" 2>/dev/null)
  if [[ -z $previous && $claimant && $claimant != "$holder" ]] && (($(seconds_since_boot) < claim_seconds)); then
    echo "claimed $claimant"
    return
  fi
  echo "$holder" >"$LOCK_FILE"
  if ((claim_seconds > 0)); then
    { echo "$holder" >"$CLAIM_FILE" && sync "$CLAIM_FILE" "${CLAIM_FILE%/*}"; } 2>/dev/null
  fi

  echo "held $previous"
  while read -r -t "$silence_seconds" _; do echo held; done
  # A shutdown closes the input too, but then the holder will come back.
  [[ $(systemctl is-system-running 2>/dev/null) == stopping ]] || rm -f "$CLAIM_FILE"
}
