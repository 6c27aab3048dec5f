import { parseAllDocuments } from 'yaml';

/** The kinds of object that run pods, and whose health can be judged. */
const WORKLOAD_KINDS = ['DaemonSet', 'Deployment', 'StatefulSet', 'Job', 'Pod'];

interface ManifestObject {
  kind?: string;
  metadata?: { name?: string; namespace?: string };
  items?: ManifestObject[];
}

/** Names a workload, as in `Deployment shop/web`. */
export function workloadName({ kind, metadata }: ManifestObject): string {
  return `${kind} ${metadata?.namespace ?? 'default'}/${metadata?.name}`;
}

/** The names of the workloads in these YAML manifests. */
export function workloadsIn(manifests: readonly string[]): string[] {
  return manifests
    .flatMap(manifest => parseAllDocuments(manifest, { logLevel: 'silent' }))
    .flatMap((document): ManifestObject => document.toJS({ maxAliasCount: -1 }) ?? {})
    .flatMap(object => object.kind === 'List' ? object.items ?? [] : [object])
    .filter(object => WORKLOAD_KINDS.includes(object?.kind ?? ''))
    .map(workloadName);
}
