# shellcheck shell=bash
# Pulls the images that every node needs while it still waits for other downloads, or for its cluster.
# This only saves time. If a pull fails, kubeadm or the kubelet tries again and reports why.

first_images() {
  if is_controller; then kubeadm config images list --config "$INIT_CONFIG"; else pause_image; fi
  cat "$CONFIG/first-images"
}

# pull_request IMAGE: prints CRI's PullImageRequest in a gRPC frame. Protobuf's lengths have seven bits in each byte.
pull_request() {
  local name=${#1} spec=$((${#1} + 3)) all=$((${#1} + 6))
  printf '%b%s' "$(printf '\\x%02x' 0 0 0 $((all >> 8)) $((all & 255)) \
    10 $((spec & 127 | 128)) $((spec >> 7)) 10 $((name & 127 | 128)) $((name >> 7)))" "$1"
}

# Sends such a request as the kubelet would, so the same mirrors, logins and proxy apply. ctr would use none of them,
# and a node has no crictl.
PULL_COMMAND=(curl --silent --output /dev/null --noproxy '*' --http2-prior-knowledge
  --unix-socket /run/containerd/containerd.sock --header 'Content-Type: application/grpc' --header 'TE: trailers'
  http://localhost/runtime.v1.ImageService/PullImage)

# start_pull IMAGE: the pull is a unit, because containerd drops it if its caller ends with the bootstrap.
start_pull() {
  local request
  request=$(mktemp "$RUN/pull.XXXXXX") && pull_request "$1" >"$request" || return
  systemd-run --quiet --collect --no-block --description "Pull $1" "${PULL_COMMAND[@]}" --data-binary "@$request"
}

pull_first_images() {
  local image
  first_images | grep -vxFf <(ctr --namespace k8s.io images list --quiet) |
    while read -r image; do start_pull "$image" || true; done &
} &>/dev/null
