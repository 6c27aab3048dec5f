# shellcheck shell=bash
# Small questions that any VM can answer, also one that has not been set up yet.

# Shows that the command can log in and become root.
answer() {
  true
}

# print_journal FILTER...
print_journal() {
  journalctl --no-pager --output short-iso "$@"
}

# list_mounted FOLDER...
list_mounted() {
  local folder
  for folder; do
    if mountpoint --quiet "$folder"; then echo "$folder"; fi
  done
}

# note_carried_snapshot PLACE: where the cluster's data is while its only controller is replaced.
note_carried_snapshot() {
  echo "$1" >/var/lib/virt-cluster/carried-snapshot && sync /var/lib/virt-cluster/carried-snapshot
}

report_carried_snapshot() {
  cat /var/lib/virt-cluster/carried-snapshot 2>/dev/null || true
}

forget_carried_snapshot() {
  rm -f /var/lib/virt-cluster/carried-snapshot
}

# report_first_boot RECORD: prints that file, a NUL, and the seed that cloud-init has last booted from.
report_first_boot() {
  cat "$1"
  printf '\0'
  gzip -cdf /var/lib/cloud/instance/user-data.txt || true
}
