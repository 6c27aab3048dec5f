# shellcheck shell=bash
# Applies the pod network and the user's addons, once for each cluster.
# Every controller can do that, so losing the founder stops nothing.

# This ConfigMap records that the addons have been applied.
ADDONS_MARK=(configmap virt-cluster-addons --namespace kube-system)

# Applies every addon even if one fails, because an addon may be waiting for a later one, or for a worker.
try_addons() {
  local found file name output reason=''
  found=$(admin_kubectl get "${ADDONS_MARK[@]}" --ignore-not-found --output name) || return
  [[ $found ]] && return
  for file in "$CONFIG"/addons/*.yaml; do
    name=$(basename "$file" .yaml)
    [[ -e $file && ! -e $RUN/applied-$name ]] || continue
    # Apply on the server, because large CRDs do not fit the annotation of a client-side apply.
    if output=$(admin_kubectl apply --server-side --force-conflicts --field-manager virt-cluster \
      --filename "$file" 2>&1 >/dev/null); then
      touch "$RUN/applied-$name"
    else
      reason=${reason:-"${name#*-}: $(grep -v '^Warning' <<<"$output" | head -n 1 | cut -c -500)"}
    fi
  done
  [[ -z $reason ]] || not_yet "$reason" || return
  admin_kubectl create "${ADDONS_MARK[@]}" --from-literal "appliedBy=$NODE_NAME" >/dev/null
}
