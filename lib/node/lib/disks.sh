# shellcheck shell=bash
# Formats and mounts the data disks that have a mount path. A disk that holds anything is never formatted.

# mount_data_disk NAME FOLDER FILESYSTEM: runs under await. The folder has no link in its path.
mount_data_disk() {
  local device=/dev/disk/by-id/virtio-$1 folder=$2
  # Without its disk the node boots, but runs no container that would write below the mount point.
  local mount_options=nofail,x-systemd.before=containerd.service,x-systemd.required-by=containerd.service
  [[ -b $device ]] || not_yet "$device does not exist" || return
  # blkid exits with 2 if it finds no file system or partition table.
  blkid --probe "$device" >/dev/null
  case $? in
    0) ;;
    2) say "formatting the blank disk $1" && "mkfs.$3" -q "$device" || return ;;
    *) not_yet "$device cannot be read" || return ;;
  esac
  grep -qsF "$device " /etc/fstab || {
    cat /etc/fstab 2>/dev/null
    echo "$device $folder auto $mount_options 0 0"
  } | replace_file /etc/fstab
  mkdir -p "$folder" && { mountpoint --quiet "$folder" || mount "$device" "$folder"; } || return
  systemctl daemon-reload || return
  # kubeadm wants etcd's folder empty.
  rmdir "$folder/lost+found" 2>/dev/null || true
}

# mount_outer_first NAME:FOLDER:FILESYSTEM...: a disk would hide one that is mounted below its folder already.
mount_outer_first() {
  local disk name folder filesystem
  while read -r -u 3 folder name filesystem; do
    mount_data_disk "$name" "$folder" "$filesystem" || return
  done 3< <(for disk; do
    IFS=: read -r name folder filesystem <<<"$disk"
    echo "$(realpath -m "$folder") $name $filesystem"
  done | sort)
}

try_data_disks() (
  use_download_settings
  install_packages "${DISK_PACKAGES[@]}" && mount_outer_first "${DATA_DISKS[@]}"
)

mount_data_disks() {
  ((${#DATA_DISKS[@]})) || return 0
  phase disks
  await 'the data disks' try_data_disks
}
