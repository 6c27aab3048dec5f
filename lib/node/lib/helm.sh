# shellcheck shell=bash
# Installs the Helm release of an addon. These functions run inside with_addon.

# Each revision of a release carries a digest of what was installed, and the name of the controller that did it.
DIGEST_LABEL=cdk-virt-cluster.io/digest
INSTALLER_LABEL=cdk-virt-cluster.io/installer
# After this long and the time for its hooks, a revision that another controller has left pending counts as abandoned.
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

# pull_from_registries [OPTION...]: tries each server on its input, which has lines like the setting "registry". If all
# fail, it gives each one's reason.
pull_from_registries() {
  local reference plain_http logins ca skip_verify client reasons='' trusted=${SSL_CERT_FILE:-$(system_ca_bundle)}
  while read -r reference plain_http logins ca skip_verify client; do
    base64 -d <<<"$client" >"$WORK/client.pem"
    base64 -d <<<"$logins" >"$WORK/logins.json"
    base64 -d <<<"$ca" | cat "$trusted" - >"$WORK/ca.crt"
    SSL_CERT_FILE=$WORK/ca.crt with_reason timeout 300 helm pull "$reference" --plain-http="$plain_http" \
      --insecure-skip-tls-verify="${skip_verify:-false}" --{cert,key}-file="${client:+$WORK/client.pem}" \
      --registry-config "$WORK/logins.json" --destination "$WORK/chart" "$@" 2>"$WORK/reason" </dev/null && return
    reasons+="${reasons:+; }$(<"$WORK/reason")"
  done
  not_yet "$reasons"
}

# servers_of REFERENCE: prints such lines for a chart that an index names. Those of "*" are for any other registry.
servers_of() {
  local path=${1#oci://*/} host=${1#oci://} start rest
  host=${host%%/*}
  if [[ $host == *.docker.io ]]; then host=docker.io; fi
  [[ $path == *:* ]] || path+=:$(addon_setting version)
  while read -r start rest; do
    echo "${start/\*/$host}/$path $rest"
  done < <(addon_setting "server-of ${host//./\\.}" | grep . || addon_setting 'server-of \*')
}

# listed_url REPOSITORY: prints what the index in $WORK gives for the chart, with own:// if that is relative. Helm reads
# the index, and a plugin then "downloads" the URL itself, because Helm knows none of the cluster's mirrors.
listed_url() {
  local folder=$WORK/.local/share/helm/plugins/listed protocols='[own, listed+http, listed+https, listed+oci]'
  mkdir -p "$folder" "$WORK/.config/helm" "$WORK/listed" && ln -s /bin/echo "$folder/echo" || return
  cat >"$folder/plugin.yaml" <<END || return
{apiVersion: v1, name: listed, version: 1.0.0, type: getter/v1, config: {protocols: $protocols}, runtime: subprocess,
 runtimeConfig: {protocolCommands: [{protocols: $protocols, platformCommand: [{command: echo}]}]}}
END
  echo "repositories: [{name: own, url: $(json_string "own://${1#*://}")}]" >"$WORK/.config/helm/repositories.yaml" &&
    sed -i -E 's,\b(https?|oci):\\?/,listed+&,gI' "$WORK/own-index.yaml" &&
    with_reason helm pull "own/$(addon_setting chart)" --version "$(addon_setting version)" --repository-cache "$WORK" \
      --destination "$WORK/listed" >/dev/null &&
    find "$WORK/listed" -type f -exec sed 's/^ *//; s/listed+//g' {} +
}

mirrored() {
  local from to
  while read -r from to; do
    [[ $1 != "$from"/* ]] || { echo "$to${1#"$from"}" && return; }
  done < <(addon_setting mirror)
  echo "$1"
}

# Turns base64 into a part of a URL.
percent_encoded() {
  base64 -d <<<"$1" | od -An -v -tx1 | tr -d '\n' | tr ' ' %
}

# Prints the URL of a repository's chart. The repository's login goes to no other server, unless the addon says so.
url_in_index() {
  local url user password userinfo=''
  # Either half of the login may be empty.
  IFS='#' read -r url user password < <(addon_setting repository | tr ' ' '#')
  [[ -z $user$password ]] || userinfo=$(percent_encoded "$user"):$(percent_encoded "$password")@
  [[ $url =~ ^([a-z]+://)([^?]*)(.*)$ ]] || return
  local scheme=${BASH_REMATCH[1]} place=${BASH_REMATCH[2]%/} query=${BASH_REMATCH[3]}
  fetch "$scheme$userinfo$place/index.yaml$query" "$WORK/own-index.yaml" && url=$(listed_url "$scheme$place") || return
  if [[ $url == own://* ]]; then url=$scheme${url#own://}$query; else url=$(mirrored "$url"); fi
  if [[ $url =~ ^https?://[^/@]*/ ]] && [[ $url == "$scheme${place%%/*}"/* || $(addon_setting pass-credentials) ]]; then
    url=${url%%://*}://$userinfo${url#*://}
  fi
  echo "$url"
}

# Saves the chart in $WORK/chart. Only this step uses the proxy, so Helm reaches the cluster directly.
pull_chart() (
  local url place
  use_download_settings
  mkdir "$WORK/chart" && url=$(addon_setting chart-url) || return
  place=$(without_login "$url$(addon_setting repository)$(addon_setting registry | tail -n 1)" | cut -d' ' -f1)
  [[ $place ]] && delivered "chart $place $(addon_setting chart):$(addon_setting version)" "$WORK/chart/chart.tgz" && return
  if [[ $(addon_setting repository) ]]; then url=$(url_in_index) || return; fi
  if [[ $url == oci://* ]]; then
    servers_of "$url" | pull_from_registries >/dev/null
  elif [[ $url ]]; then
    fetch "$url" "$WORK/chart/chart.tgz"
  elif [[ $(addon_setting registry) ]]; then
    addon_setting registry | pull_from_registries --version "$(addon_setting version)" >/dev/null
  else
    addon_setting archive | base64 -d >"$WORK/chart/chart.tgz"
  fi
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
  local time hook_seconds
  hook_seconds=$(addon_setting timeout)
  time=$(addon_kubectl get secret "$1" --output 'jsonpath={.metadata.creationTimestamp}') &&
    (($(date +%s) - $(date -d "$time" +%s) > ABANDONED_SECONDS + 2 * ${hook_seconds:-0}))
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

# Helm takes a version that the index lacks for a range, and 1.2 is often a registry's tag for the newest 1.2.x.
verify_version() {
  local expected actual
  expected=$(addon_setting version)
  [[ $expected && ! ($expected == *.*.* && $(addon_setting registry)) && -z $(addon_setting archive) ]] || return 0
  actual=$(with_reason helm show chart "$WORK"/chart/*.tgz | sed -n 's/^version: //p' | tr -d '"') || return
  [[ ${actual#v} == "${expected#v}" ]] ||
    not_yet "wrong version: the chart that was found for $expected is $actual. Give its exact version"
}

verify_chart() {
  local expected actual
  expected=$(addon_setting sha256)
  actual=$(cat "$WORK"/chart/*.tgz | sha256sum | cut -d' ' -f1)
  [[ $actual == "${expected:-$actual}" ]] ||
    not_yet "wrong checksum: the chart has SHA-256 $actual, but checksums gives $expected. It was not installed" ||
    return
  verify_version
}

prepare_release() {
  lock_helm && install_helm && pull_chart && verify_chart && create_namespace
}

# render_chart NAME REVISIONS [OPTION...]: prints the objects that the chart is likely to have. The server cannot render
# one that needs CRDs which are yet to come.
render_chart() {
  local command=(helm template "$1" "$WORK"/chart/*.tgz --namespace "$NAMESPACE" --values "$ADDON")
  command+=(--no-hooks "${@:3}")
  if [[ $2 == *' deployed '* ]]; then command+=(--is-upgrade); fi
  "${command[@]}" --dry-run=server --take-ownership 2>/dev/null || with_reason "${command[@]}"
}

# render_files NAME REVISIONS: writes all of the chart to $WORK/files, also its hooks and its folders crds/.
render_files() {
  mkdir "$WORK/files" &&
    render_chart "$@" --no-hooks=false --skip-tests --include-crds --output-dir "$WORK/files" >/dev/null
}

# rendered_objects FIND_EXPRESSION...: prints the objects of those files, each on one line.
rendered_objects() {
  find "$WORK/files" "$@" -type f -exec awk 'FNR == 1 { print "---" } 1' {} + >"$WORK/some.yaml" || return
  ! grep -q kind "$WORK/some.yaml" || manifest_lines "$WORK/some.yaml" | cut -f 4
}

# Prints the objects of the folders crds/, each on one line. What another addon or release has as its own is left out.
own_crds() {
  local release name managers
  rendered_objects -name templates -prune -o >"$WORK/crds" || return
  sed 's/^/---\n/' "$WORK/crds" >"$WORK/crds.yaml" && existing_objects "$WORK/crds.yaml" >"$WORK/existing" || return
  while read -r _ release _ _ _ _ name managers; do
    [[ $release == '<none>' && ,$managers, != *,virt-cluster,* ]] || echo "\"name\":\"$name\""
  done <"$WORK/existing" >"$WORK/others"
  grep -vFf "$WORK/others" "$WORK/crds" || true
}

# Helm applies the folders crds/ only at an install.
upgrade_crds() {
  own_crds >"$WORK/own" && sed 's/^/---\n/' "$WORK/own" >"$WORK/crds.yaml" || return
  [[ -s $WORK/crds.yaml ]] || return 0
  with_reason addon_kubectl apply --server-side --force-conflicts --field-manager helm --filename "$WORK/crds.yaml" \
    --output name >"$WORK/applied" || return
  sed -n '/^customresourcedefinition\./p' "$WORK/applied" |
    with_reason xargs --no-run-if-empty kubectl wait --for condition=Established --timeout 60s >/dev/null
}

# Whether a pod among the objects on its input, one on each line, has a variable or a port twice. The API server takes
# that, but not by server-side apply.
has_repeats() {
  [[ $(sed -n '/"containers":/ s/^/---\n/p' |
    addon_kubectl apply --server-side --dry-run=server --filename - 2>&1) == *'duplicate entries for key'* ]]
}

# restore_repeats NAME: a client-side upgrade mixes up repeated entries, so such pods are set as the release has them.
restore_repeats() {
  local sort object field
  with_reason helm get manifest "$1" --namespace "$NAMESPACE" >"$WORK/deployed.yaml" || return
  grep -q kind "$WORK/deployed.yaml" || return 0
  manifest_lines "$WORK/deployed.yaml" >"$WORK/deployed" || return
  while IFS=$'\t' read -r sort _ _ object; do
    case $sort in apps/v1,*) field=template ;; batch/v1,CronJob,*) field=jobTemplate ;; *) continue ;; esac
    has_repeats <<<"$object" || continue
    kubectl patch --local --filename - --type merge --patch '{}' --output "jsonpath={.spec.$field}" <<<"$object" |
      sed "s/.*/{\"spec\": {\"$field\": &}}/" >"$WORK/patch"
    with_reason addon_kubectl patch --filename - --field-manager helm --type merge --patch-file "$WORK/patch" \
      <<<"$object" >/dev/null || return
  done <"$WORK/deployed"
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
  local method=(--server-side=true --force-conflicts)
  if [[ -z $revisions ]]; then
    # Of two controllers that get here together, Helm lets only one go on.
    action=(install)
  elif ! grep -qE ' (deployed|superseded) ' <<<"$revisions" || [[ ${revisions%%$'\n'*} == *' uninstalled '* ]]; then
    # An upgrade would skip the hooks of an install that has never succeeded, so that install is repeated instead.
    action=(install --replace)
    while read -r _ _ _ _ secret _; do forget_revision "$secret" || return; done < <(tail -n +2 <<<"$revisions")
  fi
  # If the chart cannot be rendered, the real run says why.
  if render_files "$1" "$revisions" 2>/dev/null; then
    if [[ ${action[0]} == upgrade ]]; then upgrade_crds || return; fi
    if has_repeats < <(rendered_objects -path '*/templates/*' 2>/dev/null); then method=(--server-side=false); fi
  fi
  render_chart "$1" "$revisions" >"$WORK/rendered.yaml" 2>/dev/null || true
  adopt_objects "$1" "${@:4}" || return
  if has_expiring_jobs "$WORK/rendered.yaml"; then
    write_job_filter "$1" && action+=(--post-renderer jobs) || return
  fi
  recording_jobs with_reason helm "${action[@]}" "$1" "$WORK"/chart/*.tgz --namespace "$NAMESPACE" --values "$ADDON" \
    "${method[@]}" --timeout "$2s" --description 'Installed by virt-cluster' \
    --labels "$DIGEST_LABEL=$(addon_setting digest),$INSTALLER_LABEL=${HOSTNAME%%.*}" >/dev/null || return
  [[ ${action[0]}/${method[0]} != upgrade/--server-side=false ]] || restore_repeats "$1"
}

# ensure_release NAME: it looks twice, because another controller may install the release while this one downloads.
ensure_release() {
  local revisions hook_seconds
  hook_seconds=$(addon_setting timeout)
  is_as_described "$(revisions_of "$1" 2>/dev/null)" && return
  prepare_release && revisions=$(settled_revisions "$1") || return
  is_as_described "$revisions" && return
  keep_data "$1" "$revisions" && apply_release "$1" "${hook_seconds:-300}" "$revisions"
}
