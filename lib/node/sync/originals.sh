# shellcheck shell=dash
# Keeps what an entry of "files" replaces, and finds it again when the entry is removed. cloud-init runs this with sh.

# It holds each original under its own path, and an empty folder where there was none.
ORIGINALS=/var/lib/virt-cluster/originals
FILE_LIST=/etc/virt-cluster/files

# target_of PATH: a file is written through a link, as cloud-init does, unless that leads to a device or is read-only.
target_of() {
  if [ -e "$1" ] && { [ ! -f "$1" ] || [ ! -w "$1" ]; }; then
    printf '%s\n' "$(realpath -m "${1%/*}/")/${1##*/}"
  else
    realpath -m "$1"
  fi
}

# keep_originals PATH...: of those that the node has not been given yet.
keep_originals() {
  local path
  install -d -m 0700 "$ORIGINALS" || return
  for path; do
    if grep -qsxF "$path" "$FILE_LIST"; then continue; fi
    path=$(target_of "$path")
    if [ -e "$ORIGINALS$path" ] || [ -L "$ORIGINALS$path" ]; then continue; fi
    if [ ! -f "$path" ] && [ ! -L "$path" ]; then
      mkdir -p "$ORIGINALS$path" || return
    # A node of the first release has no list, so there a file may be from an entry that it already has.
    elif [ -e "$FILE_LIST" ] || [ ! -e /var/lib/virt-cluster/joined ] || belongs_to_system "$path"; then
      mkdir -p "$ORIGINALS${path%/*}" && cp --archive --remove-destination "$path" "$ORIGINALS/.partial" &&
        sync --file-system "$ORIGINALS" && mv "$ORIGINALS/.partial" "$ORIGINALS$path" || return
    fi
  done
}

# Once a path has no entry, the system may change its file, and a later entry must keep that one.
forget_unlisted_originals() {
  local path listed
  listed=$(xargs --no-run-if-empty --delimiter '\n' realpath -m 2>/dev/null <"$FILE_LIST") || return 0
  find "$ORIGINALS" -mindepth 1 \( ! -type d -o -empty \) -printf '/%P\n' | while IFS= read -r path; do
    printf '%s\n' "$listed" | grep -xF "$path" >/dev/null || rm -d "$ORIGINALS$path"
  done
} 2>/dev/null

# belongs_to_system PATH: a package brings the file or writes it, or it is one of those that images are built with.
belongs_to_system() {
  local pattern
  case $1 in
    /etc/hostname | /etc/hosts | /etc/fstab | /etc/machine-id | /etc/passwd | /etc/shadow | /etc/group | /etc/gshadow | \
      /etc/timezone | /etc/locale.* | /etc/pam.d/common-* | /etc/ssl/certs/ca-certificates.crt | /etc/apt/mirrors/* | \
      /etc/apt/sources.list | /etc/apt/sources.list.d/debian.sources | /etc/apt/sources.list.d/ubuntu.sources | \
      /etc/sudoers.d/90-cloud-init-users | /etc/ssh/ssh_host_*) return 0 ;;
  esac
  pattern=$(printf %s "$1" | sed 's/[].[\*^$+?(){}|]/\\&/g')
  grep -qsE "$pattern([^[:alnum:]._/-]|\$)" /var/lib/dpkg/info/*.list /var/lib/dpkg/info/*inst /var/lib/ucf/registry \
    /usr/lib/tmpfiles.d/*
}

# original_of PATH: prints the file that is to take its place, or nothing if there was none. It fails if there may have
# been one, of which the node has no copy.
original_of() {
  local given="$1" path copy
  path=$(target_of "$given")
  # Besides ours, there are the copy of a package that came after the entry, and those of Flatcar and Fedora CoreOS,
  # where Ignition can keep none. A home is made from /etc/skel after cloud-init has looked.
  set -- "$ORIGINALS$path" "$path.dpkg-dist"
  case $path in
    /etc/*) set -- "$@" "/usr/share/flatcar$path" "/usr$path" ;;
    /home/*/* | /var/home/*/*) set -- "$@" "/etc/skel/${path#*/home/*/}" ;;
  esac
  for copy; do
    if [ -f "$copy" ] || [ -L "$copy" ]; then printf '%s\n' "$copy" && return; fi
  done
  [ -d "$ORIGINALS$path" ] || { [ ! -L "$given" ] && ! belongs_to_system "$path"; }
}
