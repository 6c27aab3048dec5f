# shellcheck shell=bash
# What it means for a node to be healthy. The command sends this script, so no node needs to have it. It only defines
# functions and needs no other script, so it can be sourced. It writes nothing, not even the temporary file of a
# here-string, because the disk may be full.

# node_faults: prints a line "PART: what is wrong" for each fault, and nothing for a healthy node. It always succeeds.
node_faults() (
  set +eEu +o pipefail
  trap - ERR
  health_environment
  # The checks run side by side, because each may have to wait for a timeout.
  cat <(health_of_disks) <(health_of_containerd) <(health_of_kubelet) <(health_of_control_plane) \
    <(health_of_kube_proxy) <(health_of_node_object) 2>/dev/null
  return 0
)

# node_report: prints the bootstrap's status, whether the bootstrap has ever finished, the faults, and warnings.
# It also says whether an update waits for a reboot, and whether power.sh has lately prepared the node for a stop.
node_report() {
  echo "status $(head -n 1 /var/lib/virt-cluster/status.json 2>/dev/null)"
  if [[ -e /var/lib/virt-cluster/done ]]; then echo finished; fi
  if [[ -e /var/lib/virt-cluster/restoring ]]; then
    echo 'fault restore: it has not finished. If its command has ended, run "virt-cluster etcd restore" again'
  fi
  if [[ -e /run/reboot-required || -e /run/ostree/staged-deployment ]]; then echo reboot; fi
  if [[ $(find /run/virt-cluster-end-containers -mmin -30 2>/dev/null) ]]; then echo stopping; fi
  node_faults | sed 's/^/fault /'
  health_of_snapshots | sed 's/^/warning /'
}

# node_reaches ADDRESS PORT: prints "yes" if a TCP connection can be made. Flatcar's bash has no /dev/tcp.
node_reaches() {
  local host=$1 limit connect_seconds
  [[ $host != *:* ]] || host="[$host]"
  # curl waits for an answer until its time is up, and a DNS server gives none. So a short try comes first.
  for limit in 0.05 1; do
    connect_seconds=$(curl --silent --globoff --noproxy '*' --max-time "$limit" --output /dev/null \
      --write-out '%{time_connect}' "http://$host:$2/") || true
    if [[ $connect_seconds == *[1-9]* ]]; then echo yes && return; fi
  done
}

health_environment() {
  export PATH=/opt/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
  unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
  # shellcheck source=/dev/null
  source /etc/virt-cluster/node.env 2>/dev/null
}

# health_fault PART PROBLEM [THE PART'S OWN WORDS]
health_fault() {
  local line="$1: $2${3:+ ($3)}"
  line=${line//[^[:print:]]/ }
  echo "${line:0:600}"
}

# health_probe SCHEME HOST PORT PATH: prints the answer. Nothing secret is sent, so the certificate is not checked.
health_probe() {
  local host=$2 answer
  case $host in
    '' | 0.0.0.0 | :: | '[::]') host=127.0.0.1 ;;
    [!\[]*:*) host="[$host]" ;;
  esac
  answer=$(curl --silent --insecure --globoff --max-time 5 --write-out '%{http_code}' "$1://$host:$3$4")
  echo "${answer%???}"
  [[ $answer == *200 ]]
}

# health_setting FILE KEY: a top-level value of a YAML file that kubeadm has written.
health_setting() {
  sed -n "s/^$2: *//p" "$1" 2>/dev/null | tr -d "\"'"
}

# health_flag STATIC_POD FLAG
health_flag() {
  sed -nE "s/^ *- [\"']?--$2=([^\"']*).*/\1/p" "/etc/kubernetes/manifests/$1.yaml" 2>/dev/null | tail -n 1
}

# Picks the line of a log that most likely says why its program has stopped.
health_last_error() {
  awk '/^(Error|error|panic|containerd|flag provided[a-z ]*):|command failed|^F[0-9]+ |level[=":]+(fatal|panic)/ {
    found = $0
  } END { print found }'
}

health_unit_error() {
  journalctl --boot --unit "$1" --since -2min --lines 400 --output cat 2>/dev/null | health_last_error
}

# health_container_error NAME: from the logs of the newest such pod in kube-system. The last may still be empty.
health_container_error() {
  local file newest=''
  for file in /var/log/pods/kube-system_"$1"-*/"$1"/*.log; do
    if [[ $file -nt $newest ]]; then newest=$file; fi
  done
  [[ $newest ]] || return 0
  # Each line starts with a time, a stream and a flag.
  printf '%s\n' "${newest%/*}"/*.log | sort -V | xargs tail -q -n 400 | cut -d ' ' -f 4- | health_last_error
}

health_unit_runs() {
  local state
  state=$(systemctl is-active "$1") && return
  health_fault "$1" "its service is ${state/activating/restarting}" "$(health_unit_error "$1")"
  return 1
}

# The root is not among these folders, because on Fedora CoreOS it is a read-only image that is always full.
health_of_disks() {
  local free_mib inodes free_inodes mount
  timeout 5 df --block-size 1M --output=avail,itotal,iavail,target \
    /etc /var/log /var/lib/{virt-cluster,containerd,kubelet,etcd} 2>/dev/null | tail -n +2 | sort -u -k 4 |
    while read -r free_mib inodes free_inodes mount; do
      if ((free_mib < 32)); then
        health_fault disk "$mount is full" "$free_mib MiB are free"
      elif [[ $inodes == [1-9]* ]] && ((free_inodes < 100)); then
        health_fault disk "$mount is full" "$free_inodes inodes are free"
      fi
    done
}

# containerd keeps running when the plugin that serves the kubelet has refused its configuration.
health_of_containerd() {
  local plugins cause
  health_unit_runs containerd || return
  if ! plugins=$(timeout 5 ctr plugins list 2>&1); then
    # When time is up, ctr may have printed a part of its table.
    health_fault containerd 'it does not answer' "$(echo "$plugins" | grep -vE '^(TYPE |io\.containerd\.)')"
  elif ! echo "$plugins" | grep -qE '^io\.containerd\.grpc\.v1 +cri .* ok *$'; then
    cause=$(journalctl --boot --unit containerd --output cat | grep 'failed to load plugin.*cri' | tail -n 1)
    health_fault containerd 'its CRI plugin is not loaded' "$cause"
  fi
}

health_of_kubelet() {
  local config=/var/lib/kubelet/config.yaml port answer
  health_unit_runs kubelet || return
  port=$(health_setting $config healthzPort)
  [[ $port != 0 ]] || return
  answer=$(health_probe http "$(health_setting $config healthzBindAddress)" "${port:-10248}" /healthz) ||
    health_fault kubelet 'it is not healthy' "${answer:-$(health_unit_error kubelet)}"
}

# health_of_pod NAME SCHEME HOST PORT PATH
health_of_pod() {
  local answer failed_checks
  answer=$(health_probe "${@:2}") && return
  if [[ $answer ]]; then
    failed_checks=$(echo "$answer" | sed -n 's/^\[-\]\([^ ]*\) .*/\1/p' | paste -sd ' ')
    health_fault "$1" 'it is not ready' "${failed_checks:+failed checks: }${failed_checks:-$answer}"
  else
    health_fault "$1" 'it does not answer' "$(health_container_error "$1")"
  fi
}

# health_of_component NAME DEFAULT_PORT PATH
health_of_component() {
  local port
  port=$(health_flag "$1" secure-port)
  health_of_pod "$1" https "$(health_flag "$1" bind-address)" "${port:-$2}" "$3"
}

# This fails too if the member has no quorum, or has raised an alarm.
health_of_etcd() {
  local url address
  url=$(health_flag etcd listen-metrics-urls | cut -d , -f 1)
  url=${url:-http://127.0.0.1:2381}
  address=${url#*://}
  health_of_pod etcd "${url%%:*}" "${address%:*}" "${address##*:}" /health
}

health_of_control_plane() {
  [[ ${ROLE:-} == controller || -e /etc/kubernetes/manifests/kube-apiserver.yaml ]] || return
  cat <(health_of_etcd) <(health_of_component kube-apiserver 6443 /readyz) \
    <(health_of_component kube-controller-manager 10257 /healthz) <(health_of_component kube-scheduler 10259 /healthz)
}

# The kubelet keeps a pod's volumes across a reboot, so they show that this node should run kube-proxy.
health_of_kube_proxy() {
  local configs=(/var/lib/kubelet/pods/*/volumes/kubernetes.io~configmap/kube-proxy/config.conf) address
  [[ -e ${configs[0]} ]] || return
  address=$(health_setting "${configs[0]}" healthzBindAddress)
  [[ $address =~ (^[^:]*|\]):[0-9]+$ ]] || address+=:10256
  health_of_pod kube-proxy http "${address%:*}" "${address##*:}" /livez
}

# A worker has no kubectl. Only a founder's kubelet can have its certificate inside the kubeconfig, if it rotates none.
health_get_as_kubelet() {
  local kubeconfig=/etc/kubernetes/kubelet.conf
  if grep -qs client-certificate-data "$kubeconfig"; then
    kubectl --kubeconfig "$kubeconfig" --request-timeout 5s get --raw "$1"
  else
    curl --silent --show-error --fail --globoff --max-time 5 --user-agent virt-cluster \
      --cacert /etc/kubernetes/pki/ca.crt --cert /var/lib/kubelet/pki/kubelet-client-current.pem \
      "$(sed -n 's/^ *server: //p' "$kubeconfig")$1"
  fi
}

# After a quick reboot the Node still says what was true before it, so its boot id must be this boot's.
health_of_node_object() {
  local name=${HOSTNAME,,} node ready='"type":"Ready","status":"([A-Za-z]+)"[^}]*"message":"(([^"\]|\\.)*)'
  # Cluster API's machines lack this file, and their NODE_NAME is only that of a template.
  if [[ -e /etc/virt-cluster/node.conf ]]; then name=${NODE_NAME:-$name}; fi
  if ! node=$(health_get_as_kubelet "/api/v1/nodes/$name" 2>&1); then
    health_fault Node 'the node cannot read it from the API' "${node%%$'\n'*}"
  elif [[ $node != *"\"bootID\":\"$(</proc/sys/kernel/random/boot_id)\""* ]]; then
    health_fault Node 'the kubelet has not reported since this boot'
  elif ! [[ $node =~ $ready && ${BASH_REMATCH[1]} == True ]]; then
    health_fault Node 'it is not Ready' "${BASH_REMATCH[2]//\\\"/\"}"
  elif [[ $node == *'"type":"DiskPressure","status":"True"'* ]]; then
    health_fault disk 'it is nearly full, so the kubelet evicts pods'
  fi
}

# A snapshot that is overdue is a warning and no fault, so that a bucket that is down stops no command.
health_of_snapshots() (
  local state=/var/lib/virt-cluster limit
  health_environment
  ((${SNAPSHOTS_KEPT:-0} > 0)) || return 0
  limit=$((SNAPSHOT_MINUTES * 3 / 2 + 5))
  if [[ -x /opt/virt-cluster/bucket && -s $state/bucket-error ]]; then
    health_fault snapshots 'the bucket has failed' "$(<$state/bucket-error)"
  fi
  [[ $(find $state/joined $state/etcd-joined -mmin "+$limit" -o -newermt '1 minute') ]] || return 0
  if [[ ! $(find $state/snapshots -name 'etcd-*.db' -mmin "-$limit" ! -newermt '1 minute') ]]; then
    health_fault snapshots "the newest is overdue: none was taken in the last $limit minutes"
  elif [[ -x /opt/virt-cluster/bucket && ! $(find $state/bucket-sent -mmin "-$limit" ! -newermt '1 minute') ]]; then
    health_fault snapshots "the newest in the bucket is overdue: it has none from the last $limit minutes"
  fi
) 2>/dev/null
