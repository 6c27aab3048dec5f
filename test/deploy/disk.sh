# shellcheck shell=bash
# The disk that real VMs boot in the tests. Source it after test/tools/common.sh.

# The lab's stock Debian with a kernel, as a disk that a BIOS can boot. It is put together without mounting anything.
stock_disk() {
  local root=$1/root boot_sectors=262144
  mkdir "$1"
  cp -a "$CACHE/stock" "$root"
  install_in_debian "$root" linux-image-cloud-amd64 fdisk apparmor qemu-guest-agent
  echo '/dev/vda2 / ext4 defaults 0 1' >"$root/etc/fstab"

  cd "$1" || exit
  # Each of these is dear to emulate. Fine timers wake Go's threads thousands of times in a second.
  local cheap='mitigations=off highres=off nohz=off init_on_alloc=0 randomize_kstack_offset=off psi=0'
  printf '%s\n' 'default linux' 'label linux' 'kernel vmlinuz' "append initrd=initrd root=/dev/vda2 rw console=ttyS0 $cheap" >syslinux.cfg
  mkfs.vfat -C boot.fat $((boot_sectors / 2)) >/dev/null
  mcopy -i boot.fat root/boot/vmlinuz-* ::vmlinuz
  mcopy -i boot.fat root/boot/initrd.img-* ::initrd
  mcopy -i boot.fat syslinux.cfg ::
  syslinux --install boot.fat
  truncate --size 3G disk.raw
  printf 'start=2048,size=%s,type=c,bootable\nstart=%s,type=83\n' $boot_sectors $((2048 + boot_sectors)) | sfdisk --quiet disk.raw
  dd if=/usr/lib/syslinux/mbr/mbr.bin of=disk.raw conv=notrunc status=none
  dd if=boot.fat of=disk.raw bs=1M seek=1 conv=notrunc status=none
  mke2fs -q -t ext4 -E offset=$(((2048 + boot_sectors) * 512)) -d root disk.raw 2800M
  qemu-img convert -O qcow2 disk.raw disk.qcow2
  rm -r root disk.raw boot.fat
  cd "$OLDPWD" || exit
}

# Makes $CACHE/stock-disk/disk.qcow2.
install_stock_disk() {
  install_stock_debian
  install_packages qemu-utils syslinux syslinux-common mtools dosfstools fdisk
  cached stock-disk 3 stock_disk
}

# The programs of XFS, for container nodes. Growing a mounted ext4 takes a capability that a container may lack.
install_xfs() {
  cached xfs 1 unpack_debian trixie xfsprogs
}
