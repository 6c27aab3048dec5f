#!/bin/bash
# Lints every shell script of the project, found by its first line. The node's libraries are read through the scripts that source them.
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts=()
while read -r file; do
  [[ -f $file ]] && head -n 1 "$file" | grep -qE '^(#!/bin/(ba)?sh|# shellcheck shell=)' && [[ $file != lib/node/lib/* ]] && scripts+=("$file")
done < <(git ls-files --cached --others --exclude-standard)
shellcheck --external-sources --check-sourced "${scripts[@]}"
echo "shellcheck: ${#scripts[@]} scripts, and what they source, are clean"
