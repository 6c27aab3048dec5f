#!/bin/sh
# virt-launcher starts libvirt's QEMU daemon and dials its socket by name. Debian has only the daemon for all drivers.
ln -sf libvirt-sock /var/run/libvirt/virtqemud-sock
exec /usr/sbin/libvirtd "$@"
