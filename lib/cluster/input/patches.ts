import { Field } from './faults';
import { jsonObject, object, Output, Reader, refine, Shape } from './readers';
import { isPlainObject, JsonObject } from '../../util/json';
import { KubeadmPatches, Patches } from '../props';

export const MANAGED = 'the nodes depend on it, so leave it out';

export function valueAt(patch: JsonObject, path: string): unknown {
  // A null on the way deletes everything below it.
  return path.split('.').reduce<unknown>((value, key) => isPlainObject(value) ? value[key] : value === null ? null : undefined, patch);
}

/** A patch that leaves alone the settings that another prop owns. */
export function patchExcept(owned: Record<string, string>): Reader<JsonObject> {
  return refine(jsonObject, (patch, field) => {
    for (const [path, remedy] of Object.entries(owned)) {
      const value = valueAt(patch, path);
      if (value !== undefined) path.split('.').reduce((parent, key) => parent.at(key), field).refuse(value, remedy);
    }
    return patch;
  });
}

function refuseNullInLists(value: unknown, field: Field): void {
  if (Array.isArray(value) && value.includes(null)) field.report('holds null in a list, which TOML cannot express; leave it out');
  if (typeof value === 'object' && value) Object.entries(value).forEach(([key, entry]) => refuseNullInLists(entry, field.at(key)));
}

const DOCUMENT = { apiVersion: MANAGED, kind: MANAGED };
const REGISTRATION = { ...DOCUMENT, 'nodeRegistration.name': 'use a pool\'s names', 'nodeRegistration.taints': 'use a pool\'s taints' };

export const patches = object({
  kubeadm: object({
    cluster: patchExcept({
      ...DOCUMENT,
      'kubernetesVersion': 'use the kubernetesVersion prop',
      'controlPlaneEndpoint': 'use the apiEndpoint prop',
      'networking': 'use the podCidrs, serviceCidrs and clusterDomain props',
      'certificatesDir': MANAGED,
      'etcd.external': 'etcd runs on the controllers, so leave it out',
      'etcd.local.dataDir': MANAGED,
    }),
    init: patchExcept({ ...REGISTRATION, localAPIEndpoint: MANAGED }),
    join: patchExcept({ ...REGISTRATION, controlPlane: MANAGED, discovery: MANAGED }),
  } satisfies Shape<KubeadmPatches>),
  kubelet: patchExcept(DOCUMENT),
  kubeProxy: patchExcept(DOCUMENT),
  containerd: refine(patchExcept({ version: 'the node picks the format that its containerd reads, so leave it out' }), (patch, field) => {
    refuseNullInLists(patch, field);
    return patch;
  }),
} satisfies Shape<Patches>);

export type PatchSet = Output<typeof patches>;
