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

report_unjoined() {
  [[ -e /var/lib/virt-cluster/joined ]] || echo unjoined
}

# report_first_boot RECORD: prints that file, a NUL, and the seed that cloud-init has last booted from.
report_first_boot() {
  cat "$1"
  printf '\0'
  gzip -cdf /var/lib/cloud/instance/user-data.txt || true
}
