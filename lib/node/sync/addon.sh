# shellcheck shell=bash
# What the command does with an addon on a controller. It sends the libraries too, so any release's node will do.
set -o pipefail

print_manifest() {
  local file
  file=$(download_manifest) && cat "$file"
}

# print_release NAME: prints what an upgrade would apply of the folders crds/, then an empty line, and then the objects
# that the chart would have if it were installed now.
print_release() {
  local revisions
  (lock_helm && install_helm) && pull_chart && verify_chart && revisions=$(revisions_of "$1") || return
  if [[ $revisions ]] && render_files "$1" "$revisions"; then own_crds; fi
  echo && render_chart "$1" "$revisions"
}

# list_due_jobs [KEY_PREFIX]: prints the namespace and the name of each Job that deletes itself, and has not been
# started with its present spec.
list_due_jobs() {
  without_finished_jobs "$ADDON" "$@" >/dev/null && cut -d' ' -f1,2 "$WORK/jobs"
}

start_jobs() {
  apply_manifest "$ADDON"
}

check_owners() {
  refuse_objects_of_releases "$ADDON"
}

# install_release NAME HOOK_SECONDS [UID...]
install_release() {
  local revisions
  prepare_release && revisions=$(settled_revisions "$1") && apply_release "$1" "$2" "$revisions" "${@:3}"
}

# uninstall_release NAME HOOK_SECONDS
uninstall_release() {
  lock_helm && install_helm &&
    with_reason helm uninstall "$1" --namespace "$NAMESPACE" --ignore-not-found --timeout "$2s" >/dev/null
}

# addon_step BASE64_OF_FILE FUNCTION ARGUMENT...: its output starts with "done" or "failed".
# It succeeds in both cases, because the command takes a failure to mean that this controller is down.
addon_step() {
  local folder
  folder=$(mktemp -d "$RUN/addon.XXXXXX") && base64 -d <<<"$1" >"$folder/addon" || return
  if with_addon "$folder/addon" "${@:2}" >"$folder/output" 2>"$folder/errors" </dev/null; then
    echo 'done' && cat "$folder/output"
  else
    echo failed && tail -n 1 "$folder/errors"
  fi
  rm -rf "$folder"
}
