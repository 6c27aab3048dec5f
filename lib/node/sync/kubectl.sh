# shellcheck shell=bash
# The command calls admin_kubectl of lib/api.sh. It sets each call's time limit itself, and a drain takes long.
# shellcheck disable=SC2034
REQUEST_TIMEOUT=0
