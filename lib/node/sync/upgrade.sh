# shellcheck shell=bash
# shellcheck disable=SC2034 # The installers read KUBERNETES_VERSION.
# Takes a node to another Kubernetes release, in two steps that can each be repeated.

kubeadm_settings() {
  admin_kubectl get configmap kubeadm-config --namespace kube-system "$@"
}

# Prints the preflight checks that the description told kubeadm to ignore when the node joined.
ignored_checks() {
  awk '/ignorePreflightErrors:/ { inside = 1; next }
    inside && $1 == "-" { print $2; next }
    { inside = 0 }' "$JOIN_CONFIG" | tr -d '"' | paste -sd,
}

# The first controller runs "upgrade apply", which records the release in the cluster. Every other node runs
# "upgrade node", which brings its static pods to that release, whatever its kubelet runs.
upgrade_with_kubeadm() {
  local command=(node) running ignored dns pause
  KUBERNETES_VERSION=$1
  download_once install_kubeadm
  ignored=$(ignored_checks)
  if is_controller; then
    running=$(kubeadm_settings --output 'jsonpath={.data.ClusterConfiguration}' | sed -n 's/^kubernetesVersion: v//p')
    [[ $running == "$1" ]] || command=(apply "v$1" --yes)
    dns=$(admin_kubectl get deployment --namespace kube-system --selector k8s-app=kube-dns --output name)
    # kubeadm's checks of CoreDNS fail in a cluster that has none. It refuses any name beside "all".
    if [[ -z $dns && $ignored != all ]]; then
      ignored=${ignored:+$ignored,}CoreDNSUnsupportedPlugins,CoreDNSMigration
    fi
  fi
  # A controller manager that has just restarted waits for its lease longer than kubeadm waits for its test Job.
  for pause in 0 10 20; do
    sleep "$pause"
    kubeadm upgrade "${command[@]}" --ignore-preflight-errors "$ignored" 2>&1 | tee "$RUN/kubeadm.log" && return
    grep -q 'ERROR CreateJob' "$RUN/kubeadm.log" || break
  done
  return 1
}

# kubeadm wrote this flag up to 1.34, where it had no effect, and later kubelets refuse to start with it.
# Only kubeadm 1.35 removes it, and a worker may skip that release.
remove_obsolete_kubelet_flag() {
  local file=/var/lib/kubelet/kubeadm-flags.env
  sed -E 's/ ?--pod-infra-container-image=[^ "]*//' "$file" | replace_file "$file"
}

# Replaces an image's own containerd once Kubernetes has outgrown it. The mark lets a second try finish the restart.
upgrade_containerd() {
  if ! containerd_suits_kubernetes; then
    mark containerd-outdated
    download_once install_containerd
    hash -r
  fi
  marked containerd-outdated || return 0
  start_containerd
  rm "$STATE/containerd-outdated"
}

upgrade_kubelet() {
  KUBERNETES_VERSION=$1
  # These two come first, because a reboot starts the new kubelet as soon as it is installed.
  remove_obsolete_kubelet_flag
  upgrade_containerd
  download_once install_kubectl
  download_once install_kubelet
  # The new kubeadm renews certificates from this file, so it must name the new release.
  if is_controller; then
    sed -E "s/^(kubernetesVersion:).*/\1 v$1/" "$INIT_CONFIG" | replace_file "$INIT_CONFIG" 0600
  fi
  sed -E "s/^(KUBERNETES_VERSION=).*/\1$1/" "$CONFIG/node.env" | replace_file "$CONFIG/node.env" 0600
  sync
  systemctl restart kubelet
}
