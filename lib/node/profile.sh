# shellcheck shell=sh
PATH=/opt/bin:$PATH
