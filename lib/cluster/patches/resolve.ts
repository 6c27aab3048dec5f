/* Reads the patches for the cluster's Kubernetes release, and brings them into the form that its programs take. */

import { Target } from './catalog';
import { placeOfField } from './misplaced';
import { withMounts } from './mounts';
import { withRequiredEntries } from './required-entries';
import { DOCUMENTS } from './tables/documents';
import { JsonObject } from '../../util/json';
import { minorOf, versionIn } from '../../util/version';
import { Field } from '../input/faults';
import { fieldAt, PatchSet, valueAt } from '../input/patches';
import { PlatformTraits } from '../props/platform';
import { ClusterSpec } from '../spec';
import { Pool } from '../spec/pools';
import { KubernetesVersion, NEWEST_MINOR } from '../upstream/versions';

/** A null at one of these paths would remove settings that the nodes depend on. An empty key in YAML gives one. */
const NOT_REMOVABLE: Record<string, string[]> = {
  'kubeadm.cluster': [
    'apiServer', 'apiServer.extraArgs', 'apiServer.certSANs', 'controllerManager', 'controllerManager.extraArgs',
    'etcd.local.extraArgs',
  ],
  'kubeadm.init': ['nodeRegistration.kubeletExtraArgs', 'nodeRegistration.ignorePreflightErrors'],
  'kubeadm.join': ['nodeRegistration.kubeletExtraArgs', 'nodeRegistration.ignorePreflightErrors'],
  'kubelet': ['volumePluginDir'],
};

/** etcd's minor version, such as 6 for etcd 3.6: that of a patched image tag, or else the one that kubeadm runs. */
export function etcdMinor(patches: PatchSet, version: KubernetesVersion): number {
  const tag = valueAt(patches.kubeadm?.cluster ?? {}, 'etcd.local.imageTag');
  return minorOf(versionIn(String(tag)) ?? version.release.etcd);
}

export function targetOf(patches: PatchSet, version: KubernetesVersion): Target {
  const { minor } = version;
  const isNewerThanCatalogs = minor > NEWEST_MINOR;
  return { series: 'Kubernetes 1.', minor, etcdMinor: etcdMinor(patches, version), isNewerThanCatalogs };
}

function withoutHarmfulNulls(patch: JsonObject, paths: string[], field: Field): JsonObject {
  for (const path of paths) {
    const [, parentPath, key] = /^(?:(.*)\.)?(.*)$/.exec(path)!;
    const parent = (parentPath ? valueAt(patch, parentPath) : patch) as JsonObject | null | undefined;
    if (parent?.[key] !== null) continue;
    delete parent[key];
    fieldAt(field, path).refuse(null, 'that would remove settings that the nodes depend on, so leave the key out');
  }
  return patch;
}

export function resolvePatches(spec: ClusterSpec, controllers: Pool, traits: PlatformTraits, props: Field): PatchSet {
  const { patches } = spec;
  const version = controllers.nodes[0]?.kubernetesVersion;
  const read = (document: string): JsonObject | undefined => {
    const patch = valueAt(patches as JsonObject, document) as JsonObject | undefined;
    if (!patch || !version) return undefined;
    const field = fieldAt(props, `patches.${document}`);
    const target: Target = {
      ...targetOf(patches, version),
      refusesUnknownFields: traits.managesMachines && document.startsWith('kubeadm'),
      placeOfField,
    };
    return withoutHarmfulNulls(
      DOCUMENTS[document](patch, field, target) as JsonObject, NOT_REMOVABLE[document] ?? [], field);
  };
  const [cluster, init, join, kubelet, kubeProxy] = Object.keys(DOCUMENTS).map(read);
  const field = fieldAt(props, 'patches.kubeadm.cluster');
  // Patches of kubeadm's own, in a folder, can mount what synth cannot see.
  const mayHaveOtherMounts = Boolean(valueAt(init ?? {}, 'patches.directory'));
  const completed = cluster
    && withMounts(withRequiredEntries(cluster, spec, field), controllers.nodes, mayHaveOtherMounts, field);
  return { ...patches, kubeadm: patches.kubeadm && { cluster: completed, init, join }, kubelet, kubeProxy };
}
