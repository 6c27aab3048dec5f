/*
 * Finds what makes "kubectl apply" refuse an object in any cluster. A field that is merely missing is seldom a fault,
 * because an addon may give just some fields of an object that exists. No message shows a value, which could be secret.
 */

import { dnsLabel, labelValue, qualifiedName } from './names';
import { accepts } from './readers';
import { isPlainObject } from '../../util/json';
import { suggest } from '../../util/suggest';
import { isBuiltIn, kindFault } from '../upstream/kinds';

type Json = Record<string, unknown>;

const KIB = 1024;
const LARGEST = { request: 3072 * KIB, data: 1024 * KIB, annotations: 256 * KIB };
const QUOTE_IT = 'is not a string; put it in quotes';
const SUBDOMAIN = /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;

const METADATA_FIELDS = `name generateName namespace labels annotations finalizers ownerReferences uid resourceVersion
  generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink`.split(/\s+/);
const WORKLOADS = ['Deployment', 'DaemonSet', 'StatefulSet', 'ReplicaSet'];
/** The kinds that have `spec` and `status`, a namespace, and a DNS name. */
const COMMON_KINDS = [
  ...WORKLOADS, 'Pod', 'Job', 'CronJob', 'Service', 'Ingress', 'NetworkPolicy', 'PersistentVolumeClaim',
];
const TOP_FIELDS: Record<string, string[]> = {
  ...Object.fromEntries(COMMON_KINDS.map(kind => [kind, ['spec', 'status']])),
  ConfigMap: ['data', 'binaryData', 'immutable'],
  Secret: ['data', 'stringData', 'type', 'immutable'],
  ServiceAccount: ['secrets', 'imagePullSecrets', 'automountServiceAccountToken'],
};
export const POD_TEMPLATES: Record<string, string> = {
  ...Object.fromEntries([...WORKLOADS, 'Job'].map(kind => [kind, 'spec.template.'])),
  CronJob: 'spec.jobTemplate.spec.template.',
  Pod: '',
};

/** The values at a path such as `spec.containers.*.image`, each with its own path. Nulls are left out. */
function valuesAt(value: unknown, path: string, walked: string = ''): [path: string, value: unknown][] {
  if (value === undefined || value === null) return [];
  if (path === '') return [[walked, value]];
  if (typeof value !== 'object') return [];
  const [key, ...rest] = path.split('.');
  return (key === '*' ? Object.keys(value) : [key]).flatMap(step => {
    const next = Array.isArray(value) ? `${walked}[${step}]` : walked ? `${walked}.${step}` : step;
    return valuesAt((value as Json)[step], rest.join('.'), next);
  });
}

function valueAt(object: Json, path: string): unknown {
  return valuesAt(object, path)[0]?.[1];
}

function entriesAt(object: Json, path: string): [string, unknown][] {
  const value = valueAt(object, path);
  return isPlainObject(value) ? Object.entries(value) : [];
}

/** One fault for each value at these paths that fails the test. */
function check(object: Json, paths: string[], isSound: (value: unknown) => boolean, fault: string): string[] {
  return paths.flatMap(path => valuesAt(object, path))
    .filter(([, value]) => !isSound(value)).map(([path]) => `${path} ${fault}`);
}

function isText(value: unknown): value is string {
  return typeof value === 'string';
}

function unknownFields(object: Json, prefix: string, known: string[]): string[] {
  return Object.keys(object).filter(key => !known.includes(key) && object[key] !== null)
    .map(key => `${prefix}${key} is not a known field; ${suggest(key, known)}`);
}

function bytesOf(entries: [string, unknown][]): number {
  return entries.reduce((sum, [, value]) => sum + Buffer.byteLength(String(value)), 0);
}

/** @param path of an object's or a pod template's metadata */
function labelFaults(object: Json, path: string): string[] {
  const [labels, annotations] = [`${path}.labels`, `${path}.annotations`];
  const keys = [
    ...entriesAt(object, labels).map(([key]) => key),
    ...entriesAt(object, annotations).map(([key]) => key.toLowerCase()),
  ];
  return [
    ...check(object, [labels, annotations], isPlainObject, 'is not a map of keys and values'),
    ...check(object, [`${labels}.*`, `${annotations}.*`], isText, QUOTE_IT),
    ...check(object, [`${labels}.*`], value => !isText(value) || accepts(labelValue)(value),
      'may have at most 63 letters, digits, "-", "_" and ".", and must start and end with a letter or digit'),
    ...keys.filter(key => !accepts(qualifiedName)(key))
      .map(key => `${path} has the key "${key}"; give one such as "tier" or "example.com/tier"`),
    ...bytesOf(entriesAt(object, annotations)) > LARGEST.annotations ? [`${annotations} hold over 256 KiB`] : [],
  ];
}

function nameFault(metadata: Json, kind?: string): string | undefined {
  const { name, generateName } = metadata;
  if (name === undefined || name === null || name === '') {
    return generateName
      ? 'it has only metadata.generateName, and kubectl apply needs a fixed name; give metadata.name'
      : 'it has no name; give metadata.name';
  }
  if (!isText(name)) return `metadata.name ${QUOTE_IT}, or render the template that it comes from`;
  if (/^\.\.?$|[/%]/.test(name)) return 'metadata.name may not hold "/" or "%", or be "." or ".."';
  if (kind === 'Namespace' || kind === 'Service') {
    return accepts(dnsLabel)(name) ? undefined : 'metadata.name may have at most 63 lower-case letters, digits and "-"';
  }
  if (!kind || !TOP_FIELDS[kind] || SUBDOMAIN.test(name)) return undefined;
  return 'metadata.name may have at most 253 lower-case letters, digits, "-" and ".", with no "-" or "." at an end';
}

/** @param kind undefined unless it is one of Kubernetes' own */
function metadataFaults(object: Json, kind?: string): string[] {
  const metadata = isPlainObject(object.metadata) ? object.metadata : {};
  const isNamespaced = kind !== undefined && kind in TOP_FIELDS;
  const isEmpty = (value: unknown): boolean => value === '' || (Array.isArray(value) && value.length === 0);
  return [
    ...[nameFault(metadata, kind) ?? []].flat(),
    ...unknownFields(metadata, 'metadata.', METADATA_FIELDS),
    ...check(object, ['metadata.namespace'], isText, QUOTE_IT),
    ...check(object, isNamespaced ? ['metadata.namespace'] : [], value => !value || accepts(dnsLabel)(String(value)),
      'may have at most 63 lower-case letters, digits and "-"'),
    ...check(object, ['metadata.uid', 'metadata.managedFields'], isEmpty,
      'belongs to the object that this one was exported from; remove it, and resourceVersion too'),
    ...labelFaults(object, 'metadata'),
  ];
}

function dataFaults(object: Json, kind: string): string[] {
  const [plain, encoded] = kind === 'Secret' ? ['stringData', 'data'] : ['data', 'binaryData'];
  const isBase64 = (value: unknown): boolean => {
    const joined = String(value).replace(/[\r\n]/g, '');
    return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined);
  };
  const entries = [plain, encoded].map(field => entriesAt(object, field));
  const bytes = bytesOf(entries[0])
    + entries[1].reduce((sum, [, value]) => sum + Buffer.from(String(value), 'base64').length, 0);
  return [
    ...check(object, [`${plain}.*`, `${encoded}.*`], isText, QUOTE_IT),
    ...check(object, [`${encoded}.*`], value => !isText(value) || isBase64(value),
      `is not base64; put plain text into ${plain}`),
    ...entries.flat().filter(([key]) => !/^[\w.-]{1,253}$/.test(key))
      .map(([key]) => `it has the key "${key}"; use only letters, digits, "-", "_" and "."`),
    ...bytes > LARGEST.data ? [`it holds ${bytes} bytes, and a ${kind} holds at most ${LARGEST.data}`] : [],
  ];
}

function restartFaults(object: Json, kind: string, pod: string): string[] {
  const policy = valueAt(object, `${pod}spec.restartPolicy`);
  if (WORKLOADS.includes(kind)) {
    return policy && policy !== 'Always' ? [`${pod}spec.restartPolicy must be "Always"`] : [];
  }
  // The template of a Job cannot change, so one that has containers is whole.
  const needsPolicy = kind === 'Job' ? valueAt(object, `${pod}spec.containers`) : kind === 'CronJob' && policy;
  const isSound = !needsPolicy || policy === 'Never' || policy === 'OnFailure';
  return isSound ? [] : [`${pod}spec.restartPolicy must be "Never" or "OnFailure"`];
}

function selectorFaults(object: Json): string[] {
  const labels = new Map(entriesAt(object, 'spec.template.metadata.labels'));
  // An object of kube-system, or one with no image, may be just a part of one that has further labels.
  const isWhole = valueAt(object, 'metadata.namespace') !== 'kube-system'
    && valueAt(object, 'spec.template.spec.containers.0.image');
  return entriesAt(object, 'spec.selector.matchLabels')
    .filter(([key, value]) => labels.has(key) ? labels.get(key) !== value : isWhole)
    .map(([key]) => `its selector does not match its pods; give the label "${key}" the same value in its template`);
}

function podFaults(object: Json, kind: string): string[] {
  const pod = POD_TEMPLATES[kind];
  const inContainers = (...paths: string[]): string[] =>
    ['containers', 'initContainers'].flatMap(list => paths.map(path => `${pod}spec.${list}.*.${path}`));
  return [
    ...pod ? labelFaults(object, `${pod}metadata`) : [],
    ...check(object, [...inContainers('env.*.value', 'command.*', 'args.*'), `${pod}spec.nodeSelector.*`],
      isText, QUOTE_IT),
    ...check(object, [...inContainers('env', 'command', 'args', 'ports'), `${pod}spec.containers`],
      Array.isArray, 'is not a list'),
    ...check(object, ['spec.replicas', ...inContainers('ports.*.containerPort')],
      Number.isInteger, 'is not a whole number'),
    ...restartFaults(object, kind, pod),
    ...WORKLOADS.includes(kind) ? selectorFaults(object) : [],
  ];
}

function definitionFaults(object: Json): string[] {
  const [plural, group] = ['spec.names.plural', 'spec.group'].map(path => valueAt(object, path));
  const name = `${plural}.${group}`;
  return plural && group && valueAt(object, 'metadata.name') !== name ? [`metadata.name must be "${name}"`] : [];
}

function contentFaults(object: Json, kind: string): string[] {
  return [
    ...TOP_FIELDS[kind] ? unknownFields(object, '', ['apiVersion', 'kind', 'metadata', ...TOP_FIELDS[kind]]) : [],
    ...kind === 'ConfigMap' || kind === 'Secret' ? dataFaults(object, kind) : [],
    ...kind in POD_TEMPLATES ? podFaults(object, kind) : [],
    ...kind === 'Service' ? check(object, ['spec.ports.*.port'], Number.isInteger, 'is not a whole number') : [],
    ...kind === 'CustomResourceDefinition' ? definitionFaults(object) : [],
  ];
}

/** @param position counts the manifest's objects from 1 */
export function objectFaults(object: Json, position: number): string[] {
  const [apiVersion, kind] = [String(object.apiVersion), String(object.kind)];
  const name = valueAt(object, 'metadata.name');
  const subject = `object ${position} (${kind}${isText(name) && name ? ` ${name}` : ''})`;
  const ofKind = kindFault(apiVersion, kind);
  if (ofKind) return [`${subject} ${ofKind}`];
  const builtIn = isBuiltIn(apiVersion, kind) ? kind : undefined;
  return [
    ...metadataFaults(object, builtIn),
    ...builtIn ? contentFaults(object, builtIn) : [],
    ...Buffer.byteLength(JSON.stringify(object)) > LARGEST.request ? ['it is over the API\'s 3 MiB'] : [],
  ].map(fault => `${subject}: ${fault}`);
}
