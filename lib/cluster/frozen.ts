import { ClusterSpec } from './spec';
import { digest } from '../util/digest';

/** Too short to help in guessing a password in the value, and long enough to notice a change. */
function tag(value: unknown): string {
  return `#${digest(JSON.stringify(value)).toString('hex', 0, 2)}`;
}

/** These are read when the cluster forms, and what they made can be changed inside it. */
const READ_ONCE = ['addons', 'cni', 'patches', 'apiEndpoint.certificateNames'];

/** @param release how to make the prop's guard take the new value */
export function remedyFor(prop: string, release: string): string {
  if (prop === 'identity') return 'This asset folder is not that of the deployed cluster. Restore that folder, or destroy the cluster first.';
  return READ_ONCE.includes(prop)
    ? `A cluster reads it only when it forms. Set it back, or make the change in the running cluster yourself and then ${release}.`
    : 'A deployed cluster cannot follow. Set it back, or destroy the cluster first.';
}

/** What a cluster that has formed cannot follow, by prop. Each platform's guards compare these with what is deployed. */
export function frozenSettings(spec: ClusterSpec): Record<string, string> {
  const { kubeadm, kubelet, kubeProxy } = spec.patches;
  const patches = Object.entries({ 'kubeadm.cluster': kubeadm?.cluster, 'kubeadm.init': kubeadm?.init, kubelet, kubeProxy }).filter(([, patch]) => patch);
  const listed = (entries: string[]): string => entries.join(', ') || 'none';
  return {
    'dnsDomain': spec.dnsDomain,
    'clusterDomain': spec.clusterDomain,
    'podCidrs': spec.podCidrs.join(', '),
    'serviceCidrs': spec.serviceCidrs.join(', '),
    'apiEndpoint.certificateNames': listed(spec.apiEndpoint.certificateNames?.toSorted() ?? []),
    'cni': spec.flannel ? `flannel on port ${spec.flannel.port}, MTU ${spec.flannel.mtu ?? 'automatic'}` : 'none',
    'addons': listed(spec.addons.map(({ name, manifest }) => `${name} ${tag(manifest)}`)),
    'patches': listed(patches.map(([name, patch]) => `${name} ${tag(patch)}`)),
  };
}
