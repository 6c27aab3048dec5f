# shellcheck shell=bash
# Formats and mounts the data disks that have a mount path. A disk that holds anything is never formatted.

# mount_data_disk NAME FOLDER FILESYSTEM: runs under await.
mount_data_disk() {
  local device=/dev/disk/by-id/virtio-$1 folder
  # Without its disk the node boots, but runs no container that would write below the mount point.
  local mount_options=nofail,x-systemd.before=containerd.service,x-systemd.required-by=containerd.service
  folder=$(realpath -m "$2")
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

try_data_disks() (
  local disk
  use_download_settings
  install_packages "${DISK_PACKAGES[@]}" || return
  for disk in "${DATA_DISKS[@]}"; do
    # shellcheck disable=SC2086 # splits NAME:FOLDER:FILESYSTEM into arguments
    mount_data_disk ${disk//:/ } || return
  done
)

mount_data_disks() {
  ((${#DATA_DISKS[@]})) || return 0
  phase disks
  await 'the data disks' try_data_disks
}
