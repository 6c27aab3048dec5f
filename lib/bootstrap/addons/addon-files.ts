/* Turns an addon into the file that a controller installs it from, with the cluster's mirrors and logins in it. */

import { ClusterSpec } from '../../cluster/spec';
import { checksumKeyOf } from '../../cluster/spec/checksums';
import { DOCKER_HUB, endpointsOf, RegistryEndpoint, registryName } from '../../cluster/upstream/registries';
import { addonFileText, Setting } from '../../description/addon-file';
import { AddonSpec, HelmAddon, isInline } from '../../description/addons';
import { PUBLISHERS } from '../../description/releases';
import { digest } from '../../util/digest';
import { base64 } from '../../util/encoding';
import { isPlainObject, sortedKeys } from '../../util/json';
import { readYaml } from '../../util/read-yaml';
import { withoutLogin } from '../../util/redact';
import { toYaml } from '../../util/yaml';

/** What a controller downloads if it has no Helm 4. */
export const DEFAULT_HELM_VERSION = '4.2.4';
/** Helm looks up its login for Docker Hub under this name. */
const DOCKER_HUB_LOGIN = 'https://index.docker.io/v1/';

/** Pairs of the start of a URL and its mirror, the longest first. */
function urlMirrors({ mirrors }: ClusterSpec): [from: string, to: string][] {
  return Object.entries({ ...mirrors.github && { 'https://github.com': mirrors.github }, ...mirrors.addons })
    .sort(([a], [b]) => b.length - a.length);
}

function mirrored(spec: ClusterSpec, url: string): string {
  const [from, to] = urlMirrors(spec).find(([start]) => `${url}/`.startsWith(`${start}/`)) ?? ['', ''];
  return to + url.slice(from.length);
}

/** The bytes that a user or a password in a URL stands for. A "%" that starts no escape stands for itself. */
function unescaped(part: string): Buffer {
  return Buffer.from(part.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16))), 'latin1');
}

function repositorySettings(spec: ClusterSpec, repository: string): Setting[] {
  const { username, password, origin, pathname } = new URL(mirrored(spec, repository));
  const login = username ? [username, password].map(part => base64(unescaped(part))) : [];
  return [
    ['repository', origin + pathname, ...login],
    ...urlMirrors(spec).map((pair): Setting => ['mirror', ...pair]),
  ];
}

/** In the format of Docker's `config.json`. */
function loginsFile({ host, login }: RegistryEndpoint): string {
  const server = registryName(host) === DOCKER_HUB ? DOCKER_HUB_LOGIN : host;
  return JSON.stringify({ auths: login ? { [server]: { auth: base64(`${login.username}:${login.password}`) } } : {} });
}

function registrySettings({ registries }: ClusterSpec, { repository, chart }: HelmAddon['helm']): Setting[] {
  const [host, ...path] = repository.slice('oci://'.length).split('/');
  return endpointsOf(registries, host)
    // Helm can only ask a server whose API starts at /v2.
    .filter(({ apiPath }) => /^\/v2(\/|$)/.test(apiPath))
    .map(endpoint => [
      'registry',
      [`oci://${endpoint.host}${endpoint.apiPath.slice('/v2'.length)}`, ...path, chart].join('/'),
      String(endpoint.plainHttp),
      base64(loginsFile(endpoint)),
      base64(endpoint.caCertificate ?? ''),
    ]);
}

export function helmVersion({ components }: ClusterSpec): string {
  return components.helm ?? DEFAULT_HELM_VERSION;
}

/** Where a controller gets the program Helm, and whether it must be that very release. */
export function helmProgram(spec: ClusterSpec): string[] {
  return [spec.mirrors.helm ?? PUBLISHERS.helm, helmVersion(spec), ...spec.components.helm ? ['pinned'] : []];
}

/** A new password or mirror must not upgrade the release, so the digest leaves them out. */
export function helmDigest({ repository, chart, version, values }: HelmAddon['helm']): string {
  return digest(withoutLogin(repository), chart, version, values).toString('hex', 0, 16);
}

/** Sorts the values that were given as an object. The user's own text stays, because only Helm knows what it means. */
function sortedValues(values: string): string {
  const [parsed] = [readYaml(values)].flat();
  return isPlainObject(parsed) && toYaml(parsed) === values ? toYaml(sortedKeys(parsed)) : values;
}

function helmSettings(spec: ClusterSpec, helm: HelmAddon['helm']): Setting[] {
  const { repository, chart, version } = helm;
  return [
    ['chart', chart],
    ['version', version],
    ['digest', helmDigest(helm)],
    ['helm', ...helmProgram(spec)],
    ...repository.startsWith('oci://') ? registrySettings(spec, helm) : repositorySettings(spec, repository),
  ];
}

/** For an inline manifest with no namespace, this is just the manifest. */
export function addonFile(spec: ClusterSpec, addon: AddonSpec): string {
  const namespace: Setting[] = addon.namespace ? [['namespace', addon.namespace]] : [];
  if (isInline(addon)) return addonFileText(namespace, addon.manifest);
  const sha256 = spec.checksums[checksumKeyOf(addon)] ?? ('url' in addon && addon.sha256);
  const checksum: Setting[] = sha256 ? [['sha256', sha256]] : [];
  if ('helm' in addon) {
    const values = spec.keepsKeyOrder ? addon.helm.values : sortedValues(addon.helm.values);
    return addonFileText([...namespace, ...helmSettings(spec, { ...addon.helm, values }), ...checksum], values);
  }
  return addonFileText([...namespace, ['url', mirrored(spec, addon.url)], ...checksum]);
}
