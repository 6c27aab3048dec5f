# shellcheck shell=bash
# The container images of KubeVirt and CDI, as one OCI archive. All of them have the same two layers: Debian 13
# with libvirt and QEMU, and the programs.

KUBEVIRT_PROGRAMS=(virt-{operator,api,controller,exportproxy,handler,chroot,launcher,launcher-monitor,tail}
  libvirt-hook-client container-disk)
CDI_PROGRAMS=(cdi-{operator,apiserver,controller,uploadproxy,importer})
INFRA_IMAGE_SOURCES=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# KubeVirt runs QEMU as this user.
QEMU_USER=107

debian_with_libvirt() {
  mmdebstrap --quiet --variant=minbase trixie "$1" --include='libvirt-daemon libvirt-daemon-driver-qemu
    libvirt-daemon-log libvirt-clients qemu-system-x86 qemu-utils xorriso libnbd0 nbdkit ca-certificates procps'
  chroot "$1" groupadd --non-unique --gid $QEMU_USER qemu
  chroot "$1" useradd --non-unique --uid $QEMU_USER --gid qemu qemu 2>/dev/null
  # virt-handler follows this link from outside the container, where an absolute one would lead elsewhere.
  ln -sfn ../run "$1/var/run"
}

# programs_layer PROGRAMS FOLDER
programs_layer() {
  local program root=$2
  for program in "${KUBEVIRT_PROGRAMS[@]}" "${CDI_PROGRAMS[@]}"; do
    install -D "$1/$program" "$root/usr/bin/$program"
  done
  install "$INFRA_IMAGE_SOURCES/node-labeller.sh" "$root/usr/bin/"
  install -D "$INFRA_IMAGE_SOURCES/virtqemud.sh" "$root/usr/sbin/virtqemud"
  # The launcher's DHCP server listens on a low port.
  setcap cap_net_bind_service=ep "$root/usr/bin/virt-launcher-monitor"

  install -d -o $QEMU_USER -g $QEMU_USER "$root/etc/libvirt/hooks"
  echo 'log_outputs = "3:stderr"' >"$root/etc/libvirt/virtqemud.conf"
  # The pod is the guest's sandbox, so libvirt is to make no namespace or cgroup of its own.
  printf '%s\n' 'user = "qemu"' 'group = "qemu"' 'security_driver = "none"' \
    'namespaces = []' 'cgroup_controllers = []' >"$root/etc/libvirt/qemu.conf"
}

# Prints the descriptor's fields for a layer with the content of this folder.
layer_of() {
  tar -C "$1" --xattrs --xattrs-include=security.capability --numeric-owner --exclude='./dev/*' \
    -cf "$layout/layer.tar" .
  blob layer.v1.tar "$layout/layer.tar"
}

# infra_image PROGRAM TAG USER: adds an image that is named after the program, and starts it.
infra_image() {
  local digests config
  digests=$(grep -oE '"sha256:[0-9a-f]+"' <<<"$layers" | paste -sd,)
  cat >"$layout/config" <<END
{ "architecture": "amd64", "os": "linux", "rootfs": { "type": "layers", "diff_ids": [$digests] },
  "config": { "User": "$3", "Env": ["PATH=/usr/sbin:/usr/bin"], "Entrypoint": ["/usr/bin/$1"] } }
END
  config=$(blob config.v1+json "$layout/config")
  cat >"$layout/manifest" <<END
{ "schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json",
  "config": { $config }, "layers": [$layers] }
END
  manifests+=("{ $(blob manifest.v1+json "$layout/manifest"),
    \"annotations\": { \"io.containerd.image.name\": \"registry.lab.test/infra/$1:$2\" } }")
}

# infra_images PROGRAMS FOLDER
infra_images() {
  local layout=$2/layout manifests=() layers program
  mkdir -p "$layout/blobs/sha256"
  programs_layer "$1" "$2/programs"
  layers="{ $(layer_of "$CACHE/debian-with-libvirt") }, { $(layer_of "$2/programs") }"
  for program in virt-{operator,api,controller,exportproxy}; do infra_image "$program" v1.9.0 1001; done
  infra_image virt-handler v1.9.0 0
  infra_image virt-launcher v1.9.0 $QEMU_USER
  for program in "${CDI_PROGRAMS[@]}"; do infra_image "$program" v1.66.0 1001; done
  echo '{ "imageLayoutVersion": "1.0.0" }' >"$layout/oci-layout"
  (IFS=,; echo "{ \"schemaVersion\": 2, \"manifests\": [${manifests[*]}] }") >"$layout/index.json"
  tar -C "$layout" -cf "$2/images.tar" .
  rm -r "$layout" "$2/programs"
}

# install_infra_images PROGRAMS
install_infra_images() {
  local key
  key=$({
    cat "$INFRA_IMAGE_SOURCES"/{containers,node-labeller,virtqemud}.sh
    (cd "$1" && stat -c '%n %s %Y' "${KUBEVIRT_PROGRAMS[@]}" "${CDI_PROGRAMS[@]}")
  } | sha256sum)
  cached debian-with-libvirt 1 debian_with_libvirt
  cached infra-images "$key" infra_images "$1"
}
