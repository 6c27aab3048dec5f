# shellcheck shell=bash
# What the suites share: the cache folder and the installers.

export CACHE=${VIRT_CLUSTER_CACHE:-/var/cache/cdk-virt-cluster-lab}
export KUBERNETES_VERSIONS='1.34.3 1.33.4'
export CHECKPOINT_DISABLE=1 DISABLE_VERSION_CHECK=true CDK8S_CHECK_UPGRADE=false
export DEBIAN_FRONTEND=noninteractive

lacks() {
  echo "NOT RUN: this suite needs $*" >&2
  if [[ ${VIRT_CLUSTER_RESULTS:-} ]]; then echo "it needs $*" >"$VIRT_CLUSTER_RESULTS/lacks"; fi
  exit 1
}

need_root() {
  ((EUID == 0)) || lacks 'root, on a Debian machine that you can throw away'
}

need_schemas() {
  VIRT_CLUSTER_SCHEMAS=$(realpath -m "${VIRT_CLUSTER_SCHEMAS:-../shared/schemas}")
  export VIRT_CLUSTER_SCHEMAS
  [[ -d $VIRT_CLUSTER_SCHEMAS/kubevirt ]] || lacks "the upstream schemas in $VIRT_CLUSTER_SCHEMAS. Set VIRT_CLUSTER_SCHEMAS; CONTRIBUTING.md lists the files"
}

has_program() {
  [[ ${VIRT_CLUSTER_PROGRAMS:-} && -x $VIRT_CLUSTER_PROGRAMS/$1 ]]
}

need_provider() {
  has_program terraform-provider-libvirt ||
    lacks 'terraform-provider-libvirt 0.9.7 in the folder VIRT_CLUSTER_PROGRAMS; see CONTRIBUTING.md'
}

need_controllers() {
  [[ -x ${VIRT_CLUSTER_PROGRAMS:-}/virt-api && -f ${VIRT_CLUSTER_MANIFESTS:-}/cdi.yaml ]] ||
    lacks 'the controllers in the folder VIRT_CLUSTER_PROGRAMS, and their manifests in VIRT_CLUSTER_MANIFESTS; see CONTRIBUTING.md'
  need_schemas
}

install_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# cached NAME KEY COMMAND...: has the command fill $CACHE/NAME, unless that was done for the same key.
cached() {
  local folder=$CACHE/$1 key=$2
  shift 2
  [[ $(cat "$folder.key" 2>/dev/null) == "$key" ]] && return
  echo "Building $folder" >&2
  mkdir -p "$CACHE"
  rm -rf --one-file-system "$folder" "$folder.key"
  "$@" "$folder"
  echo "$key" >"$folder.key"
}

conda_packages() {
  command -v micromamba >/dev/null || lacks "micromamba, to install Kubernetes from conda-forge"
  micromamba create -y -q -c conda-forge -p "${*: -1}" "${@:1:$#-1}"
}

install_kubernetes() {
  local version
  for version in $KUBERNETES_VERSIONS; do
    cached "kubernetes-$version" 1 conda_packages kubernetes-{server,node,client}="$version"
  done
}

install_seaweedfs() {
  cached seaweedfs 1 conda_packages seaweedfs=4.18
}

install_oidc_provider() {
  cached oidc-provider 1 npm install --silent oidc-provider@9.16.1 --prefix
}

install_terraform() {
  cached terraform 1 conda_packages terraform=1.15.5 opentofu=1.11.5
}

# With what deploys to it.
install_libvirt() {
  install_packages libvirt-daemon-system libvirt-clients qemu-system-x86 qemu-utils
  install_terraform
  cached cdktf-cli 1 npm install --silent cdktf-cli@0.21.0 --prefix
}

# unpack_debian SUITE PACKAGES FOLDER
unpack_debian() {
  # The index of an unreleased suite lapses in a week, which a caching mirror can exceed. Signatures are still checked.
  mmdebstrap --quiet --variant=extract --aptopt='Acquire::Check-Valid-Until "false"' --include="$2" "$1" "$3"
}

install_etcd() {
  install_packages mmdebstrap debian-archive-keyring
  cached etcd 1 unpack_debian trixie etcd-server,etcd-client
}

# Debian 13 has containerd 1.7 only; the next release has a 2.x, as a stock node downloads.
install_containerd() {
  cached containerd-2 1 unpack_debian forky containerd
}

install_older_containerd() {
  cached containerd-1 1 unpack_debian trixie containerd
}

install_ignition() {
  cached ignition 1 unpack_debian trixie ignition
}

# What Ubuntu 26.04 has in place of GNU's coreutils and sudo.
install_rust_tools() {
  cached rust-tools 2 unpack_debian trixie rust-coreutils,sudo-rs
}

# What Debian 13's cloud image has that a node relies on, and nothing more: no containerd, keepalived or jq.
stock_debian() {
  mmdebstrap --quiet --variant=minbase trixie "$1" --include='systemd-sysv systemd-resolved udev dbus cloud-init
    netplan.io cloud-guest-utils e2fsprogs openssh-server sudo iptables iproute2 kmod curl ca-certificates openssl procps'
  # NoCloud only, so that no guest ever asks a metadata address.
  echo 'datasource_list: [NoCloud, None]' >"$1/etc/cloud/cloud.cfg.d/90_lab.cfg"
  echo 'manage_etc_hosts: true' >"$1/etc/cloud/cloud.cfg.d/01_debian_cloud.cfg"
  : >"$1/etc/machine-id"
  rm -f "$1"/etc/ssh/ssh_host_*
  ln -sf /run/systemd/resolve/stub-resolv.conf "$1/etc/resolv.conf"
  chroot "$1" systemctl --quiet disable apt-daily.timer apt-daily-upgrade.timer
}

# install_in_debian ROOT PACKAGE...: in a copy of the stock system, with this machine's resolver.
install_in_debian() {
  cp --remove-destination /etc/resolv.conf /etc/hosts "$1/etc/"
  chroot "$1" apt-get update -qq
  chroot "$1" apt-get install -y -qq --no-install-recommends "${@:2}" >/dev/null 2>&1
  chroot "$1" apt-get clean
  cp -a --remove-destination "$CACHE/stock/etc/resolv.conf" "$1/etc/"
  echo '127.0.0.1 localhost' >"$1/etc/hosts"
}

install_stock_debian() {
  install_packages mmdebstrap debian-archive-keyring
  cached stock 1 stock_debian
}

# make_tutorial_projects PLATFORM: for both if it is empty. The suite itself cannot reach the registry of npm.
make_tutorial_projects() {
  export TUTORIALS=$CACHE/tutorials
  rm -rf "$TUTORIALS"
  node_modules/.bin/tsx test/tutorials/make-projects.ts "$TUTORIALS" "$1"
}

# isolated COMMAND...: runs with no route out; every process and mount ends with the command.
isolated() {
  # shellcheck disable=SC2016 # expanded by the inner shell
  unshare --net --mount --pid --fork --kill-child --mount-proc \
    bash -c 'ip link set lo up && mount -t tmpfs run /run && "$@"; exit' isolated "$@"
}

# run_suite NAME JEST_ARGUMENT...: with a temp folder that goes when it ends, however it ends.
run_suite() {
  TMPDIR=$(mktemp -d "$CACHE/run.XXXXXX")
  export TMPDIR
  trap 'rm -rf --one-file-system "$TMPDIR"' EXIT
  isolated node_modules/.bin/jest --ci --runInBand --verbose --testTimeout 1800000 --testMatch "<rootDir>/test/$1/*.suite.ts" --no-watchman "${@:2}"
}
