# shellcheck shell=bash
# Installs the Helm release of an addon. These functions run inside with_addon.

# Each revision of a release carries a digest of what was installed, and the name of the controller that did it.
DIGEST_LABEL=cdk-virt-cluster.io/digest
INSTALLER_LABEL=cdk-virt-cluster.io/installer
# After this long, a revision that another controller has left pending counts as abandoned.
ABANDONED_SECONDS=900

download_helm() {
  download_release "$1" helm "$2" &&
    tar --no-same-owner -C "$DOWNLOADS" -xzf "$VERIFIED_FILE" && place "$PROGRAMS" "$DOWNLOADS/linux-$ARCH/helm"
}

# Any Helm 4 that the node has will do, unless the user has pinned a version.
install_helm() {
  local mirror version pinned result=0 DOWNLOADS=$STATE/helm-download
  read -r mirror version pinned < <(addon_setting helm)
  [[ $(helm version --short 2>/dev/null) == v4.* ]] && has_pinned "${pinned:+$version}" helm version --short && return
  download_once download_helm "$mirror" "$version" || result=1
  rm -rf "$DOWNLOADS"
  hash -r
  return "$result"
}

# An index gives its charts' own URLs, which may be on a host that has a mirror. A mirror's URL may hold a login.
mirror_index() {
  local from to script=''
  while read -r from to; do
    # shellcheck disable=SC2001 # bash's own replacement of "&" differs between its releases
    script+="s|$(sed 's/[][\.*^$|]/\\&/g' <<<"$from")/|$(sed 's/[\&|]/\\&/g' <<<"$to")/|g; t"$'\n'
  done < <(addon_setting mirror)
  sed -i -f - "$1" <<<"$script"
}

# Helm says on standard output why it cannot read an index, after a greeting.
download_index() {
  helm repo update own 2>&1 | tail -n +2 >&2
  return "${PIPESTATUS[0]}"
}

# "helm repo add" would take the user as an argument, and that can be a token. The login is in base64.
pull_from_repository() {
  local url user password
  read -r url user password < <(addon_setting repository)
  mkdir -p "$WORK/.config/helm" && cat >"$WORK/.config/helm/repositories.yaml" <<END || return
repositories: [{name: own, url: $(json_string "$url"), username: !!binary "$user", password: !!binary "$password"}]
END
  with_reason download_index &&
    mirror_index "$WORK/.cache/helm/repository/own-index.yaml" &&
    with_reason helm pull "own/$(addon_setting chart)" "$@"
}

# Tries the registry's mirrors and then the registry. If all fail, it gives each one's reason.
pull_from_registries() {
  local reference plain_http logins ca reasons='' trusted=${SSL_CERT_FILE:-$(system_ca_bundle)}
  while read -r reference plain_http logins ca; do
    base64 -d <<<"$logins" >"$WORK/logins.json"
    base64 -d <<<"$ca" | cat "$trusted" - >"$WORK/ca.crt"
    SSL_CERT_FILE=$WORK/ca.crt with_reason timeout 300 helm pull "$reference" --plain-http="$plain_http" \
      --registry-config "$WORK/logins.json" "$@" 2>"$WORK/reason" </dev/null && return
    reasons+="${reasons:+; }$(<"$WORK/reason")"
  done < <(addon_setting registry)
  not_yet "$reasons"
}

# Saves the chart in $WORK/chart. Only this step uses the proxy, so Helm reaches the cluster directly.
pull_chart() (
  local source=registries
  if [[ $(addon_setting repository) ]]; then source=repository; fi
  use_download_settings
  mkdir "$WORK/chart" && "pull_from_$source" --version "$(addon_setting version)" --destination "$WORK/chart" >/dev/null
)

# list_revisions [SELECTOR KUBECTL_OPTION...]: prints Helm's revisions, the newest first, with "-" for what one lacks:
# number status digest installer Secret namespace/name. A table is asked for, because each Secret holds a whole chart.
list_revisions() {
  local table
  table=$(with_reason addon_kubectl get secrets --all-namespaces --selector "owner=helm${1:+,$1}" "${@:2}" \
    --show-labels --no-headers) || return
  awk -v digest="$DIGEST_LABEL" -v installer="$INSTALLER_LABEL" '
    function label(key) {
      return match("," $NF, "," key "=[^,]+") ? substr($NF, RSTART + length(key) + 1, RLENGTH - length(key) - 2) : "-"
    }
    $3 == "helm.sh/release.v1" {
      print label("version"), label("status"), label(digest), label(installer), $2, $1 "/" label("name")
    }
  ' <<<"$table" | sort -rn
}

# revisions_of NAME [NAMESPACE [SELECTOR]]
revisions_of() {
  # shellcheck disable=SC2153 # with_addon sets NAMESPACE
  list_revisions "name=$1${3:+,$3}" --field-selector "metadata.namespace=${2:-$NAMESPACE}"
}

# live_revisions NAME NAMESPACE: prints nothing if there is no such Helm release.
live_revisions() {
  revisions_of "$1" "$2" 'status notin (superseded,uninstalled)'
}

# is_as_described REVISIONS: whether the newest is deployed as $ADDON describes it, perhaps by another controller.
is_as_described() {
  local status digest
  read -r _ status digest _ <<<"$1"
  [[ $status == deployed && $digest == "$(addon_setting digest)" ]]
}

forget_revision() {
  with_reason addon_kubectl delete secret "$1" --ignore-not-found >/dev/null
}

is_abandoned() {
  local time
  time=$(addon_kubectl get secret "$1" --output 'jsonpath={.metadata.creationTimestamp}') &&
    (($(date +%s) - $(date -d "$time" +%s) > ABANDONED_SECONDS))
}

# settled_revisions NAME: like revisions_of, but fails while another Helm works on the release. A Helm that was killed
# leaves its revision pending, which would block every later change, so such a revision is deleted.
settled_revisions() {
  local revisions status installer secret
  revisions=$(revisions_of "$1") || return
  read -r _ status _ installer secret _ <<<"$revisions"
  if [[ $status == pending-* || $status == uninstalling ]]; then
    [[ $installer == "${HOSTNAME%%.*}" ]] || is_abandoned "$secret" ||
      not_yet "another operation on the release is in progress, on $installer" || return
    forget_revision "$secret" && revisions=$(tail -n +2 <<<"$revisions") || return
  fi
  echo "$revisions"
}

# patch_metadata LINE FIELDS: sets fields in the metadata of the object that a line of existing_objects names.
patch_metadata() {
  local version kind namespace name
  read -r _ _ _ version kind namespace name _ <<<"$1"
  with_reason addon_kubectl patch --filename - --field-manager virt-cluster --type merge \
    --patch "{\"metadata\": {$2}}" >/dev/null <<<"{\"apiVersion\": \"$version\", \"kind\": \"$kind\",
      \"metadata\": {\"name\": \"$name\", \"namespace\": \"${namespace#<none>}\"}}"
}

# keep_data NAME REVISIONS: has an upgrade that no command watches leave whatever could hold data, even if the new chart
# drops it. The next sync deletes it, or says what data it has.
keep_data() {
  local number objects line version kind
  number=$(awk '$2 == "deployed" { print $1; exit }' <<<"$2")
  [[ $number ]] || return 0
  with_reason helm get manifest "$1" --namespace "$NAMESPACE" --revision "$number" >"$WORK/deployed.yaml" &&
    objects=$(existing_objects "$WORK/deployed.yaml") || return
  while read -r line; do
    read -r _ _ _ version kind _ <<<"$line"
    [[ $kind =~ ^(CustomResourceDefinition|Namespace|PersistentVolume|StatefulSet|VolumeSnapshot) ]] ||
      [[ $version == *.* && $version != *.k8s.io/* ]] || continue
    patch_metadata "$line" '"annotations": {"helm.sh/resource-policy": "keep"}' || return
  done <<<"$objects"
}

# Keeps this node's first boot and the command from running Helm at the same time.
lock_helm() {
  exec 8>"$RUN/helm.lock"
  flock --nonblock 8 || not_yet 'another operation of Helm is in progress on this controller'
}

verify_chart() {
  local expected actual
  expected=$(addon_setting sha256)
  actual=$(cat "$WORK"/chart/*.tgz | sha256sum | cut -d' ' -f1)
  [[ $actual == "${expected:-$actual}" ]] ||
    not_yet "wrong checksum: the chart has SHA-256 $actual, but checksums gives $expected. It was not installed"
}

prepare_release() {
  lock_helm && install_helm && pull_chart && verify_chart && create_namespace
}

# render_chart NAME REVISIONS: prints the objects that the chart is likely to have. The server cannot render one that
# needs CRDs which are yet to come.
render_chart() {
  local command=(helm template "$1" "$WORK"/chart/*.tgz --namespace "$NAMESPACE" --values "$ADDON" --no-hooks)
  if [[ $2 == *' deployed '* ]]; then command+=(--is-upgrade); fi
  "${command[@]}" --dry-run=server --take-ownership 2>/dev/null || with_reason "${command[@]}"
}

# adopt_objects NAME [UID...]: Helm refuses every object that exists and is not marked as the release's. This marks
# those that other addons have given up, that a removed release has left, and that any cluster has.
adopt_objects() {
  local objects line uid release place kind name managers found
  objects=$(existing_objects "$WORK/rendered.yaml") || return
  while read -r line; do
    read -r uid release place _ kind _ name managers <<<"$line"
    [[ $uid && $place/$release != "$NAMESPACE/$1" ]] || continue
    if [[ " ${*:2} " == *" $uid "* ]]; then
      :
    elif [[ $release == '<none>' ]]; then
      [[ $kind == Namespace || $kind/$name == ServiceAccount/default || $managers == *kubeadm* ]] || continue
    else
      found=$(live_revisions "$release" "$place") || return
      [[ -z $found ]] || continue
    fi
    patch_metadata "$line" "\"labels\": {\"app.kubernetes.io/managed-by\": \"Helm\"}, \"annotations\":
      {\"meta.helm.sh/release-name\": \"$1\", \"meta.helm.sh/release-namespace\": \"$NAMESPACE\"}" || return
  done <<<"$objects"
}

# write_job_filter NAME: an upgrade would start a Job again that has deleted itself, unless a plugin takes it out.
write_job_filter() {
  local folder=$WORK/.local/share/helm/plugins/jobs
  mkdir -p "$folder" && cat >"$folder/plugin.yaml" <<END || return
{apiVersion: v1, name: jobs, version: 1.0.0, type: postrenderer/v1, runtime: subprocess,
 runtimeConfig: {platformCommand: [{command: bash, args: [$folder/filter]}]}}
END
  {
    declare -p WORK NAMESPACE STARTED_JOBS EXPIRING_JOB
    declare -f without_finished_jobs delete_earlier_jobs manifest_lines addon_kubectl \
      with_reason not_yet say without_passwords
    echo "echo '# Helm takes no empty output.' && without_finished_jobs - $1_ && delete_earlier_jobs"
  } >"$folder/filter"
}

# apply_release NAME HOOK_SECONDS REVISIONS [UID...]: installs or upgrades, and may take over the objects with these
# UIDs. It waits for the chart's hooks and for no other pod.
apply_release() {
  local revisions=$3 secret action=(upgrade --reset-values --history-max 10)
  if [[ -z $revisions ]]; then
    # Of two controllers that get here together, Helm lets only one go on.
    action=(install)
  elif ! grep -qE ' (deployed|superseded) ' <<<"$revisions" || [[ ${revisions%%$'\n'*} == *' uninstalled '* ]]; then
    # An upgrade would skip the hooks of an install that has never succeeded, so that install is repeated instead.
    action=(install --replace)
    while read -r _ _ _ _ secret _; do forget_revision "$secret" || return; done < <(tail -n +2 <<<"$revisions")
  fi
  # If the chart cannot be rendered, the real run says why.
  render_chart "$1" "$revisions" >"$WORK/rendered.yaml" 2>/dev/null || true
  adopt_objects "$1" "${@:4}" || return
  if has_expiring_jobs "$WORK/rendered.yaml"; then
    write_job_filter "$1" && action+=(--post-renderer jobs) || return
  fi
  recording_jobs with_reason helm "${action[@]}" "$1" "$WORK"/chart/*.tgz --namespace "$NAMESPACE" --values "$ADDON" \
    --server-side=true --force-conflicts --timeout "$2s" --description 'Installed by virt-cluster' \
    --labels "$DIGEST_LABEL=$(addon_setting digest),$INSTALLER_LABEL=${HOSTNAME%%.*}" >/dev/null
}

# ensure_release NAME: it looks twice, because another controller may install the release while this one downloads.
ensure_release() {
  local revisions
  is_as_described "$(revisions_of "$1" 2>/dev/null)" && return
  prepare_release && revisions=$(settled_revisions "$1") || return
  is_as_described "$revisions" && return
  keep_data "$1" "$revisions" && apply_release "$1" 300 "$revisions"
}
