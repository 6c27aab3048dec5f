import { sha256 } from './checksums';
import { baseUrl, httpUrl } from './downloads';
import { Field } from './faults';
import { manifest, yamlText } from './manifests';
import { dnsLabel } from './names';
import {
  jsonObject, list, matching, object, Reader, refine, requiredObject, secret, Shape, text, unique,
} from './readers';
import { AddonSpec, HelmAddon } from '../../description/addons';
import { isPlainObject } from '../../util/json';
import { toYaml } from '../../util/yaml';
import { Addon, HelmChart } from '../props/addons';

const LONGEST_RELEASE_NAME = 53;
const SOURCES = ['manifest', 'url', 'helm'] as const;

/** Like `matching`, for a value that is often pasted with white space around it. */
function pasted(pattern: RegExp, remedy: string): Reader<string> {
  return refine(text, (value, field) => matching(pattern, remedy)(value.trim(), field));
}

const manifestUrl: Reader<string> = refine(httpUrl, (url, field) =>
  /^https:\/\/github\.com\/[^/]+\/[^/]+\/(blob|tree)\/[^?]*$/.test(url)
    ? field.refuse(url, 'that is a web page; give the URL of one file, with "raw" in place of "blob"')
    : url);

const ociRepository: Reader<string> = refine(text, (value, field) => {
  const [, host, path] = /^oci:\/\/([a-z0-9.-]+(?::\d+)?)((?:\/[a-z0-9][a-z0-9._-]*)*)\/*$/i.exec(value.trim()) ?? [];
  if (host && path === path.toLowerCase()) return `oci://${host.toLowerCase()}${path}`;
  // What does not match may hold a password, so it is not shown.
  return field.report('give "oci://", the registry and a path in lower case. The tag goes into version, and a user and '
    + 'a password into registries');
});

const chartRepository: Reader<string> = refine(baseUrl, (url, field) => url.endsWith('.tgz')
  ? field.refuse(url, 'that is a packed chart; give the URL of its repository, where index.yaml is')
  : url.replace(/\/index\.yaml$/, ''));

const repository: Reader<string> = refine(text, (value, field) => {
  if (/^\s*oci:/i.test(value)) return ociRepository(value, field);
  return /^\s*https?:/i.test(value)
    ? chartRepository(value, field)
    : field.report('give a URL that starts with https://, http:// or oci://, not the name of a repository');
});

const valuesText: Reader<string> = refine(yamlText, (read, field) => read.documents.every(isPlainObject)
  ? read.text
  : field.report('give an object, or the text of a values.yaml and not its path'));

const values: Reader<string> = secret((value, field) =>
  typeof value === 'string' ? valuesText(value, field) : refine(jsonObject, read => toYaml(read))(value, field));

const helm: Reader<HelmAddon['helm']> = refine(requiredObject({
  repository,
  chart: pasted(/^[A-Za-z0-9][\w.-]*$/,
    'give the chart\'s name alone, such as "cert-manager"; its place goes into repository'),
  version: pasted(/^v?\d+(\.\d+){0,2}(-[\w.-]+)?(\+[\w.-]+)?$/,
    'give one exact version, such as "1.19.2", so that every cluster from this description gets the same'),
  values,
} satisfies Shape<HelmChart>, 'repository', 'chart', 'version'), read => ({ values: toYaml({}), ...read }));

const addonFields = object({
  name: dnsLabel, namespace: dnsLabel, manifest, url: manifestUrl, sha256, helm,
} satisfies Shape<Addon>, ['name']);

/** Reports props that are missing, or that exclude each other. It goes by what was given, sound or not. */
function checkSources(given: Record<string, unknown>, field: Field): void {
  const sources = SOURCES.filter(key => given[key] !== undefined);
  if (sources.length === 0) field.report('give one of manifest, url and helm');
  if (sources.length > 1) field.report(`has ${sources.join(' and ')}; make an addon of each`);
  if (given.url !== undefined && given.sha256 === undefined) {
    field.at('sha256').report('is required with url; "curl -fsSL URL | sha256sum" prints it');
  }
  if (given.url === undefined && given.sha256 !== undefined) {
    field.at('sha256').report('is only for url, so leave it out');
  }
  if (given.helm !== undefined && typeof given.name === 'string' && given.name.length > LONGEST_RELEASE_NAME) {
    field.at('name').refuse(given.name, `the name of a Helm release has at most ${LONGEST_RELEASE_NAME} characters`);
  }
}

export const addon: Reader<AddonSpec> = (value, field) => {
  const read = addonFields(value, field);
  if (read) checkSources(value as Record<string, unknown>, field);
  if (!read?.name) return undefined;
  const base = { name: read.name, prop: 'addons', namespace: read.namespace };
  if (read.manifest) return { ...base, manifest: read.manifest };
  if (read.url) return { ...base, url: read.url, sha256: read.sha256 };
  return read.helm && { ...base, helm: read.helm };
};

export const addons: Reader<AddonSpec[]> = unique(list(addon), ({ name }) => name);
