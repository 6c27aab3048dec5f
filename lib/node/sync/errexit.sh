# shellcheck shell=bash
# Comes before a script whose first failure must end all its calls.
set -e
