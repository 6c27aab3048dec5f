/* Turns an addon into the file that a controller installs it from, with the cluster's mirrors and logins in it. */

import { ClusterSpec } from '../../cluster/spec';
import { checksumKeyOf } from '../../cluster/spec/checksums';
import {
  ANY_REGISTRY, DOCKER_HUB, endpointsOf, prefixOf, RegistryEndpoint, registryName,
} from '../../cluster/upstream/registries';
import { addonFileText, Setting } from '../../description/addon-file';
import { AddonSpec, isInline, UrlAddon } from '../../description/addons';
import {
  ChartSource, ChartSpec, isOci, ListedChart, LocalChart, publicRepository, UrlChart,
} from '../../description/charts';
import { mirrored, Mirroring } from '../../description/downloads';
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

function optional(key: string, value?: string | number | boolean): Setting[] {
  return value ? [[key, String(value)]] : [];
}

export function urlMirrors({ mirrors }: ClusterSpec): Mirroring {
  return Object.entries({ ...mirrors.github && { 'https://github.com': mirrors.github }, ...mirrors.addons })
    .sort(([a], [b]) => b.length - a.length);
}

/** In the format of Docker's `config.json`. */
function loginsFile({ host, login }: RegistryEndpoint): string {
  const server = registryName(host) === DOCKER_HUB ? DOCKER_HUB_LOGIN : host;
  return JSON.stringify({ auths: login ? { [server]: { auth: base64(`${login.username}:${login.password}`) } } : {} });
}

/** The CAs, whether any certificate will do, and the client's. An empty word can stand only at the end. */
function tlsWords({ caCertificate = '', skipVerify = false, client }: RegistryEndpoint): string[] {
  if (!skipVerify && !client) return [base64(caCertificate)];
  return [base64(`${caCertificate}\n`), String(skipVerify), base64(client ? client.certificate + client.key : '')];
}

/** For each server that a pull from the registry tries: the reference of this path there, and how to ask for it. */
function serversOf({ registries }: ClusterSpec, host: string, ...path: string[]): string[][] {
  return endpointsOf(registries, host)
    // Helm can only ask a server that a reference can name.
    .filter(prefixOf)
    .map(endpoint => [
      [`oci://${prefixOf(endpoint)}`, ...path].join('/'),
      String(endpoint.plainHttp),
      base64(loginsFile(endpoint)),
      ...tlsWords(endpoint),
    ]);
}

/** The bytes that a user or a password in a URL stands for. A "%" that starts no escape stands for itself. */
function unescaped(part: string): Buffer {
  return Buffer.from(part.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16))), 'latin1');
}

/** An index can name charts on any server, and in any registry. */
function repositorySettings(spec: ClusterSpec, { repository, passCredentials }: ListedChart): Setting[] {
  const { username, password, origin, pathname, search } = new URL(mirrored(urlMirrors(spec), repository));
  const login = username || password ? [username, password].map(part => base64(unescaped(part))) : [];
  const hosts = [...new Set([...Object.keys(spec.registries), ANY_REGISTRY])];
  return [
    ['repository', origin + pathname + search, ...login],
    ...optional('pass-credentials', passCredentials),
    ...urlMirrors(spec).map((pair): Setting => ['mirror', ...pair]),
    ...hosts.flatMap(host => serversOf(spec, host).map((words): Setting => ['server-of', host, ...words])),
  ];
}

function sourceSettings(spec: ClusterSpec, source: ChartSource): Setting[] {
  if ('archive' in source) return [['source', sourceDigest(source)], ['archive', source.archive]];
  if ('url' in source) return [['source', sourceDigest(source)], ['chart-url', mirrored(urlMirrors(spec), source.url)]];
  if (!isOci(source.repository)) return repositorySettings(spec, source);
  const [host, ...path] = source.repository.slice('oci://'.length).split('/');
  return serversOf(spec, host, ...path, source.chart).map(words => ['registry', ...words]);
}

export function helmVersion({ components }: ClusterSpec): string {
  return components.helm ?? DEFAULT_HELM_VERSION;
}

/** Where a controller gets the program Helm, and whether it must be that very release. */
export function helmProgram(spec: ClusterSpec): string[] {
  return [spec.mirrors.helm ?? PUBLISHERS.helm, helmVersion(spec), ...spec.components.helm ? ['pinned'] : []];
}

function sourceDigest(source: LocalChart | UrlChart): string {
  return digest('archive' in source ? source.archive : withoutLogin(source.url)).toString('hex', 0, 8);
}

/** A new password or mirror must not upgrade the release, so the digest leaves them out. */
export function helmDigest(helm: ChartSpec): string {
  const { chart, version = '', values } = helm;
  return 'repository' in helm
    ? digest(publicRepository(helm), chart, version, values).toString('hex', 0, 16)
    : sourceDigest(helm) + digest(values).toString('hex', 0, 8);
}

/** Sorts the values that were given as an object. The user's own text stays, because only Helm knows what it means. */
function sortedValues(values: string): string {
  const [parsed] = [readYaml(values)].flat();
  return isPlainObject(parsed) && toYaml(parsed) === values ? toYaml(sortedKeys(parsed)) : values;
}

function helmSettings(spec: ClusterSpec, helm: ChartSpec): Setting[] {
  return [
    ['chart', helm.chart],
    ...optional('version', helm.version),
    ...optional('release', helm.releaseName),
    ...optional('timeout', helm.timeoutSeconds),
    ['digest', helmDigest(helm)],
    ['helm', ...helmProgram(spec)],
    ...sourceSettings(spec, helm),
  ];
}

/** The headers are for the publisher, so a mirror gets none. */
function urlSettings(spec: ClusterSpec, { url, headers = {} }: UrlAddon): Setting[] {
  const place = mirrored(urlMirrors(spec), url);
  const lines = Object.keys(headers).sort().map(name => `${name}: ${headers[name]}\n`).join('');
  return [['url', place], ...optional('headers', place === url && base64(lines))];
}

/** For an inline manifest with no namespace, this is just the manifest. */
export function addonFile(spec: ClusterSpec, addon: AddonSpec): string {
  const namespace = optional('namespace', addon.namespace);
  if (isInline(addon)) return addonFileText(namespace, addon.manifest);
  const checksum = optional('sha256', spec.checksums[checksumKeyOf(addon) ?? ''] ?? ('url' in addon && addon.sha256));
  if ('helm' in addon) {
    const values = spec.keepsKeyOrder ? addon.helm.values : sortedValues(addon.helm.values);
    return addonFileText([...namespace, ...helmSettings(spec, { ...addon.helm, values }), ...checksum], values);
  }
  return addonFileText([...namespace, ...urlSettings(spec, addon), ...checksum]);
}
