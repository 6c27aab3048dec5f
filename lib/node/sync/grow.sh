# shellcheck shell=bash
# Grows a node's file systems into the room that their disks have. The command sends this script.
set -euo pipefail
export LC_ALL=C

# A partition table and a file system each leave a little of a disk unused.
SLACK=$((16 * 1024 * 1024))

# Prints a line for each file system that the node looks after: its prop, its type, its device's number and a folder.
own_file_systems() {
  local device folder
  # On Fedora CoreOS "/" is read-only, and /var is the writable mount of the same partition.
  # growroot-disabled is how cloud-init is told to leave the root partition alone.
  [[ -e /etc/growroot-disabled ]] || findmnt -nro FSTYPE,MAJ:MIN,TARGET --target /var/lib | sed -n '$s/^/diskSize /p'
  { grep -s '^/dev/disk/by-id/virtio-.*x-systemd.before=containerd.service' /etc/fstab || true; } |
    while read -r device folder _; do
      { findmnt -nro FSTYPE,MAJ:MIN,TARGET --mountpoint "$folder" || true; } |
        sed -n "\$s/^/dataDisks.${device#*/virtio-} /p"
    done
}

bytes_of() {
  echo $(($(<"$1/size") * 512))
}

# room_after PARTITION: prints the unused bytes between a partition, given by its folder in /sys, and its disk's end.
room_after() {
  local start other
  start=$(<"$1/start")
  for other in "${1%/*}"/*/start; do
    if (($(<"$other") > start)); then echo 0 && return; fi
  done
  echo $(($(bytes_of "${1%/*}") - start * 512 - $(bytes_of "$1")))
}

# file_system_bytes TYPE DEVICE FOLDER
file_system_bytes() {
  local factors
  if [[ $1 == xfs ]]; then
    factors=$(xfs_info "$3" | sed -nE 's/^data +=.*bsize=([0-9]+) +blocks=([0-9]+).*/\1*\2/p')
  else
    factors=$(dumpe2fs -h "$2" 2>/dev/null | sed -nE 's/^Block (count|size): +//p' | paste -sd '*')
  fi
  echo $((factors))
}

# grow_partition DISK NUMBER
grow_partition() {
  if command -v growpart >/dev/null; then
    growpart "$1" "$2"
  elif command -v cgpt >/dev/null; then
    # Flatcar has no growpart, and a hybrid partition table that its own tool keeps whole.
    cgpt resize "$1$2"
  else
    echo "The node has no growpart, so $1$2 cannot grow. Install it, or restart the node" >&2
    return 1
  fi
}

# each_file_system FUNCTION: calls it with PROP, TYPE, FOLDER, BLOCK (the folder in /sys), DISK and DEVICE set.
each_file_system() {
  local number
  while read -r -u 3 PROP TYPE number FOLDER; do
    [[ $TYPE =~ ^(ext4|xfs)$ && -e /sys/dev/block/$number ]] || continue
    BLOCK=$(realpath "/sys/dev/block/$number")
    DISK=$BLOCK
    if [[ -e $BLOCK/partition ]]; then DISK=${BLOCK%/*}; fi
    DEVICE=/dev/${BLOCK##*/}
    if [[ $PROP != diskSize ]]; then DEVICE=/dev/disk/by-id/virtio-${PROP#*.}; fi
    if [[ -b $DEVICE ]]; then "$1"; fi
  done 3< <(own_file_systems)
}

partition_can_grow() {
  [[ $DISK != "$BLOCK" ]] && (($(room_after "$BLOCK") > SLACK))
}

file_system_can_grow() {
  (($(bytes_of "$BLOCK") - $(file_system_bytes "$TYPE" "$DEVICE" "$FOLDER") > SLACK))
}

report_one() {
  local state=full
  if partition_can_grow || file_system_can_grow; then state=growable; fi
  echo "disk $PROP $(bytes_of "$DISK") $state"
}

grow_one() {
  if partition_can_grow; then grow_partition "/dev/${DISK##*/}" "$(<"$BLOCK/partition")"; fi
  file_system_can_grow || return 0
  if [[ $TYPE == xfs ]]; then xfs_growfs "$FOLDER"; else resize2fs "$DEVICE"; fi
}

# Prints a line for each file system: "disk", its prop, the bytes of its disk, and "growable" or "full".
report_file_systems() {
  each_file_system report_one
}

grow_file_systems() {
  each_file_system grow_one
}
