/* Finds the container images that Kubernetes objects name. */

import { Document, parseAllDocuments } from 'yaml';
import { isPlainObject } from '../../util/json';

const REFERENCE = /^[a-z0-9][\w.:/-]*(@sha\d+:[0-9a-f]+)?$/;
const CONTAINER_LISTS = ['containers', 'initContainers', 'ephemeralContainers'];

/** The name as containerd completes it, such as `docker.io/library/busybox:latest` for `busybox`. */
export function fullImageName(reference: string): string {
  const [first, ...rest] = reference.split('/');
  const hasRegistry = rest.length > 0 && /[.:]|^localhost$/.test(first);
  const [registry, parts] = hasRegistry ? [first, rest] : ['docker.io', [first, ...rest]];
  const name = [registry, ...registry === 'docker.io' && parts.length === 1 ? ['library'] : [], ...parts].join('/');
  return /[:@]/.test(parts.at(-1)!) ? name : `${name}:latest`;
}

/** @param key the field that holds the value, or its list */
function imagesBelow(value: unknown, key: string): string[] {
  if (Array.isArray(value)) return value.flatMap(entry => imagesBelow(entry, key));
  // A ConfigMap can hold the template of a pod that a controller starts later.
  if (typeof value === 'string') return /\bcontainers"?:/.test(value) ? imagesIn(value) : [];
  if (!isPlainObject(value) || value.kind === 'CustomResourceDefinition') return [];
  // A volume has its image under "reference". Outside a container, as in a custom resource, a bare word is no image.
  const image = isPlainObject(value.image) ? value.image.reference : value.image;
  const isImage = typeof image === 'string' && REFERENCE.test(image) && !image.includes('://')
    && (CONTAINER_LISTS.includes(key) || /[:/]/.test(image));
  const deeper = Object.entries(value).flatMap(([field, child]) => imagesBelow(child, field));
  return isImage ? [fullImageName(image), ...deeper] : deeper;
}

/** Text that only looks like YAML, such as a script in a ConfigMap, has no content. */
function contentOf(document: Document): unknown {
  try {
    return document.toJS({ maxAliasCount: -1 });
  } catch {
    return undefined;
  }
}

/** The images in these objects, with their full names. */
export function imagesOf(objects: readonly unknown[]): string[] {
  return objects.flatMap(object => typeof object === 'object' ? imagesBelow(object, '') : []);
}

/** The images in YAML or JSON text, with their full names. */
export function imagesIn(manifest: string): string[] {
  const documents = parseAllDocuments(manifest, { logLevel: 'silent', uniqueKeys: false, merge: true });
  return imagesOf(documents.map(contentOf));
}
