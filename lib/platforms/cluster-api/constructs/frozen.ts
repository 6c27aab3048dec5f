import { ClusterApiPlan } from './plan';
import { frozenSettings } from '../../../cluster/spec/frozen';
import { digest } from '../../../util/digest';

/** Too short to help in guessing a password in the value, and long enough to notice a change. */
function tag(value: unknown): string {
  return `#${digest(JSON.stringify(value)).toString('hex', 0, 2)}`;
}

/** Cluster API follows a change of every other prop, with new machines or by applying the addons again. */
export function frozenUnderClusterApi(plan: ClusterApiPlan): Record<string, string> {
  const { cluster: { spec }, input, infra, clientEndpoint: { host, port } } = plan;
  const { flannel, patches: { kubelet, kubeProxy } } = spec;
  const { podCidrs, serviceCidrs, clusterDomain, 'cni.plugin': plugin } = frozenSettings(spec);
  const patches = Object.entries({ kubelet, kubeProxy }).filter(([, patch]) => patch);
  return {
    podCidrs,
    serviceCidrs,
    clusterDomain,
    cni: flannel ? `${plugin}, MTU ${flannel.mtu ?? 'automatic'}` : plugin,
    patches: patches.map(([name, patch]) => `${name} ${tag(patch)}`).join(', ') || 'none',
    apiEndpoint: spec.apiEndpoint.host ? `${host}:${port}` : 'the Service\'s',
    apiService: JSON.stringify({ type: 'ClusterIP', ...input.apiService, namespace: infra.tenant.namespace }),
  };
}
