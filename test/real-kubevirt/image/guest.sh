# shellcheck shell=bash
# The guests' disk: that of the deploy tests, with the software and the container images already on it. An emulated
# guest would spend many minutes on fetching and unpacking them.

GUEST_KUBERNETES=${KUBERNETES_VERSIONS%% *}

# The lab's container images, without those of its other Kubernetes releases.
guest_images() {
  cp -al "$CACHE/images-by-hand" "$1"
  rm "$1/index.json"
  node -p 'const index = require(process.argv[1]);
    const isWanted = name => !name.includes("/kube-") || name.endsWith(":v" + process.argv[2]);
    index.manifests = index.manifests.filter(({ annotations }) => isWanted(annotations["io.containerd.image.name"]));
    JSON.stringify(index)' "$CACHE/images-by-hand/index.json" "$GUEST_KUBERNETES" >"$1/index.json"
}

# preload ROOT
preload() {
  local installed=$CACHE/installed/usr
  cp "$CACHE/layer-$GUEST_KUBERNETES"/usr/bin/* "$installed"/bin/{containerd,containerd-shim-runc-v2,ctr} "$1/usr/bin/"
  cp "$installed/sbin/runc" "$1/usr/sbin/"
  cp -a "$installed/lib/cni" "$1/usr/lib/"
  cp -a "$CACHE/store-guest" "$1/var/lib/containerd"
  # Emulated, a first boot would spend a minute on the profiles of desktop programs and on caches that are up to date.
  ln -s /dev/null "$1/etc/systemd/system/apparmor.service"
  touch "$1"/{etc,var}/.updated
}

guest_disk() {
  local raw=$1/disk.raw root_sector
  mkdir -p "$1/root"
  qemu-img convert -O raw "$CACHE/stock-disk/disk.qcow2" "$raw"
  root_sector=$(partx --noheadings --output START --nr 2 "$raw")
  mount -o "loop,offset=$((root_sector * 512))" "$raw" "$1/root"
  preload "$1/root" || { umount "$1/root" && return 1; }
  umount "$1/root"
  qemu-img convert -O qcow2 "$raw" "$1/disk.qcow2"
  rm -r "$raw" "$1/root"
}

install_guest_disk() {
  local key
  install_stock_disk
  key=$(cat "$CACHE"/{images-by-hand,stock-disk}.key "${BASH_SOURCE[0]}" | sha256sum)
  cached images-guest "$key" guest_images
  FLAVOUR=-guest cached store-guest "$key" container_store
  cached guest-disk "$key" guest_disk
  ln -sf "$CACHE/guest-disk/disk.qcow2" "$CACHE/mirror-by-hand/guest.qcow2"
}
