# shellcheck shell=bash
# Runs kubeadm, and cleans up after an attempt that failed.

KUBERNETES=/etc/kubernetes
# shellcheck disable=SC2034 # the other libraries use it
INIT_CONFIG=$STATE/kubeadm-init.yaml
JOIN_CONFIG=$STATE/kubeadm-join.yaml

try_kubeadm() {
  local errors
  kubeadm "$@" 2>&1 | tee "$RUN/kubeadm.log" && return
  errors=$(grep -E '^[[:space:]]*(error|\[ERROR)' "$RUN/kubeadm.log" | tail -n 3 | tr -s '\n\t' ' ' || true)
  KUBEADM_ERROR="kubeadm $1 failed: $errors"
  not_yet "$KUBEADM_ERROR"
}

run_kubeadm() {
  try_kubeadm "$@" || fail "$KUBEADM_ERROR"
}

write_kubeadm_configs() {
  local file
  for file in "$CONFIG"/kubeadm-*.yaml; do
    sed "s/__ADVERTISED_ADDRESS__/$ADVERTISED_ADDRESS/" "$file" | replace_file "$STATE/${file##*/}" 0600
  done
}

# Kills every running container, and succeeds if there was none. Call it under await.
no_container_runs() {
  local task tasks
  tasks=$(ctr --namespace k8s.io tasks list | awk '$3 == "RUNNING" { print $1 }') || return
  # --all goes by the cgroup, and under cgroup v1 can miss the first process.
  for task in $tasks; do
    ctr --namespace k8s.io tasks kill --all --signal KILL "$task"
    ctr --namespace k8s.io tasks kill --signal KILL "$task"
  done 2>/dev/null
  [[ -z $tasks ]] || not_yet 'they are still running'
}

# Removes what kubeadm generates: a power cut can have left any of it cut short, and all of it can be made again.
# "kubeadm reset" would delete the user's own files and manifests too. etcd's data is not touched.
clear_earlier_attempt() {
  systemctl stop kubelet
  await 'the containers of an earlier attempt to end' no_container_runs
  rm -rf "$KUBERNETES"/{admin,super-admin,kubelet,bootstrap-kubelet,controller-manager,scheduler}.conf \
    "$KUBERNETES"/manifests/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}.yaml \
    "$KUBERNETES"/pki/{apiserver,apiserver-etcd-client,apiserver-kubelet-client,front-proxy-client}.{crt,key} \
    "$KUBERNETES"/pki/etcd/{server,peer,healthcheck-client}.{crt,key} \
    /var/lib/kubelet/{pki,config.yaml,instance-config.yaml,kubeadm-flags.env,*_state}
  mkdir -p "$KUBERNETES"/{manifests,pki}
  # A worker gets the CA's certificate from kubeadm, which refuses to find it there.
  if is_controller; then cp -a "$CONFIG/pki/." "$KUBERNETES/pki/"; else rm -f "$KUBERNETES/pki/ca.crt"; fi
}

run_join() {
  await 'the API' disown_earlier_node
  run_kubeadm join --config "$JOIN_CONFIG"
}

join_as_worker() {
  clear_earlier_attempt
  phase discover
  await "the API at $API_HOST:$API_PORT" cluster_takes_nodes
  refuse_version_skew
  phase join
  run_join
}
