/* Reads and applies the cluster's own Kubernetes objects, many in one call. */

import { Document, parseAllDocuments } from 'yaml';
import { itemsOf, KubeObject } from './client';
import { ControlPlane } from './control-plane';
import { ClientError, orError } from '../session/errors';
import { ExitError } from '../session/process';

/** The node's bootstrap applies the addons under the same name. */
export const FIELD_MANAGER = 'virt-cluster';
export const HELM_MANAGER = 'helm';
const APPLY = ['apply', '--server-side', '--force-conflicts', '--filename=-'];
/** What kubectl says of an object whose CRD is not there, which therefore does not exist. */
const UNKNOWN_KIND = /no matches for kind|ensure CRDs are installed first|^Warning: /;
/** Helm puts these on every object of a release. */
export const RELEASE_ANNOTATIONS = { name: 'meta.helm.sh/release-name', namespace: 'meta.helm.sh/release-namespace' };
/** With the value `keep`, Helm does not delete the object. */
export const RESOURCE_POLICY = 'helm.sh/resource-policy';

/** Enough to find an object. */
export interface Reference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

/** An object as the API server has it. */
export interface LiveObject extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly uid: string; readonly creationTimestamp: string };
  readonly data?: Record<string, string>;
  readonly spec?: Record<string, unknown>;
  readonly status?: { phase?: string };
}

/** An object of a manifest, with the text that it was written in. */
export interface WrittenObject {
  readonly reference: Reference;
  readonly text: string;
  /** The namespace to apply it in, if its text names none. */
  readonly defaultNamespace?: string;
  /** Its annotation tells Helm never to delete it. */
  readonly isKeptByHelm?: boolean;
  readonly spec?: Record<string, unknown>;
  /** The field manager to apply it as, if that is not ours. */
  readonly manager?: string;
}

export function referenceTo({ apiVersion, kind, metadata: { name, namespace } }: Reference): Reference {
  return { apiVersion, kind, metadata: { name, namespace } };
}

export function referencesOf(objects: readonly WrittenObject[]): Reference[] {
  return objects.map(({ reference }) => reference);
}

export function systemObject(apiVersion: string, kind: string, name: string): Reference {
  return { apiVersion, kind, metadata: { name, namespace: 'kube-system' } };
}

export function nameOf({ kind, metadata: { name, namespace } }: Omit<Reference, 'apiVersion'>): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

function written(object: LiveObject, text: string, namespace?: string): WrittenObject {
  const defaultNamespace = object.metadata.namespace ? undefined : namespace;
  const metadata = { ...object.metadata, ...defaultNamespace && { namespace } };
  const isKeptByHelm = object.metadata.annotations?.[RESOURCE_POLICY] === 'keep';
  return { reference: referenceTo({ ...object, metadata }), text, defaultNamespace, isKeptByHelm, spec: object.spec };
}

/** kubectl's parser is more lenient than ours, so a document with errors is read as far as it can be. */
function contentOf(document: Document): Partial<LiveObject> & { items?: object[] } | null {
  try {
    return document.toJS({ maxAliasCount: -1 });
  } catch {
    return {};
  }
}

/**
 * Each object keeps its own text, because only kubectl's parser knows what that means to kubectl.
 *
 * @param namespace for the objects that name none
 */
export function readManifest(manifest: string, namespace?: string): { objects: WrittenObject[]; hasOthers: boolean } {
  const options = { version: '1.1', uniqueKeys: false, logLevel: 'error' } as const;
  const all = parseAllDocuments(manifest, options).flatMap((document): [Partial<LiveObject>, string][] => {
    const content = contentOf(document);
    if (!content) return [];
    const { apiVersion, kind = '', items } = content;
    if (!/List$/.test(kind) || !Array.isArray(items)) return [[content, manifest.slice(...document.range.slice(0, 2))]];
    // The items of a list such as a PodList may leave out their kind and version.
    return items.map(item => ({ apiVersion, kind: kind.slice(0, -'List'.length), ...item }))
      .map(item => [item, JSON.stringify(item)]);
  });
  const objects = all.filter(([{ apiVersion, kind, metadata }]) => apiVersion && kind && metadata?.name)
    .map(([object, text]) => written(object as LiveObject, text, namespace));
  return { objects, hasOthers: objects.length < all.length };
}

export function objectsIn(manifest: string, namespace?: string): WrittenObject[] {
  return readManifest(manifest, namespace).objects;
}

export function asManifest(texts: string[]): string {
  return texts.map(text => `---\n${text}\n`).join('');
}

/** The version is left out, because one object is served in all the versions of its group. */
function keyOf({ apiVersion, kind, metadata }: Reference, namespace?: string): string {
  return JSON.stringify([apiVersion.replace(/[^/]*$/, ''), kind, namespace, metadata.name]);
}

function referencesInput(references: readonly Reference[]): string {
  return asManifest([...new Set(references.map(reference => JSON.stringify(referenceTo(reference))))]);
}

/** Objects that were read from the cluster. */
export class LiveObjects {
  static async read(controlPlane: ControlPlane, references: readonly Reference[]): Promise<LiveObjects> {
    if (references.length === 0) return new LiveObjects([]);
    const input = referencesInput(references);
    const get = ['get', '--filename=-', '--ignore-not-found', '--show-managed-fields', '--output=json'];
    const output = await orError(controlPlane.kubectl(get, { input }));
    if (!(output instanceof ClientError)) return new LiveObjects(itemsOf(output));
    const isPartial = output instanceof ExitError
      && output.stderr.trim().split('\n').every(line => UNKNOWN_KIND.test(line));
    if (!isPartial) throw output;
    return new LiveObjects(itemsOf(output.stdout));
  }

  private readonly byKey: Map<string, LiveObject>;

  constructor(readonly all: readonly LiveObject[]) {
    this.byKey = new Map(all.map(object => [keyOf(object, object.metadata.namespace), object]));
  }

  /** A manifest may leave the namespace `default` out, or give a namespace to a kind that has none. */
  find(reference: Reference): LiveObject | undefined {
    return this.byKey.get(keyOf(reference, reference.metadata.namespace || 'default'))
      ?? this.byKey.get(keyOf(reference));
  }

  findAll(references: readonly Reference[]): LiveObject[] {
    return references.flatMap(reference => this.find(reference) ?? []);
  }

  /** The same for all references to one object, whether or not it exists yet. */
  idOf(reference: Reference): string {
    return this.find(reference)?.metadata.uid ?? keyOf(reference, reference.metadata.namespace || 'default');
  }
}

/** kubectl's flag for the namespace refuses objects that name another, so each default namespace needs a call. */
async function apply(
  controlPlane: ControlPlane, objects: readonly WrittenObject[], flags: string[],
): Promise<string[]> {
  const results: (string | ClientError)[] = [];
  const flagsOf = ({ defaultNamespace, manager = FIELD_MANAGER }: WrittenObject): string =>
    `--field-manager=${manager}${defaultNamespace ? ` --namespace=${defaultNamespace}` : ''}`;
  for (const ownFlags of new Set(objects.map(flagsOf))) {
    const input = asManifest(objects.filter(object => flagsOf(object) === ownFlags).map(({ text }) => text));
    const command = [...APPLY, ...flags, ...ownFlags.split(' ')];
    // A later call may bring what an earlier one lacks, so all are made.
    results.push(await orError(controlPlane.kubectl(command, { input, timeoutSeconds: 300 })));
  }
  const error = results.find(result => result instanceof ClientError);
  if (error) throw error;
  return results as string[];
}

export async function applyObjects(controlPlane: ControlPlane, objects: readonly WrittenObject[]): Promise<void> {
  await apply(controlPlane, objects, []);
}

/** What the API server would store for these objects. It changes nothing. */
export async function tryObjects(controlPlane: ControlPlane, objects: readonly WrittenObject[]): Promise<LiveObjects> {
  const outputs = await apply(controlPlane, objects, ['--dry-run=server', '--output=json']);
  return new LiveObjects(outputs.flatMap(itemsOf<LiveObject>));
}

/** What these objects' texts mean to kubectl, in the same order. */
export async function parseObjects(
  controlPlane: ControlPlane, objects: readonly WrittenObject[],
): Promise<LiveObject[]> {
  if (objects.length === 0) return [];
  const print = ['patch', '--local', '--filename=-', '--type=merge', '--patch={}', '--output=jsonpath={@}{"\\n"}'];
  const input = asManifest(objects.map(({ text }) => text));
  const output = await controlPlane.kubectl(print, { input });
  return output.trim().split('\n').map(line => JSON.parse(line));
}

/** @param changes as kubectl takes them: `KEY=VALUE`, or `KEY-` to remove one */
export async function annotateObjects(
  controlPlane: ControlPlane, references: readonly Reference[], changes: string[],
): Promise<void> {
  if (references.length === 0) return;
  const annotate = ['annotate', '--filename=-', '--overwrite', `--field-manager=${FIELD_MANAGER}`, ...changes];
  await controlPlane.kubectl(annotate, { input: referencesInput(references) });
}

export async function deleteObjects(controlPlane: ControlPlane, references: readonly Reference[]): Promise<void> {
  if (references.length === 0) return;
  const input = referencesInput(references);
  await controlPlane.kubectl(['delete', '--filename=-', '--ignore-not-found', '--wait=false'], { input });
}
