import { fieldAt, MANAGED, valueAt } from '../input/patches';
import { secondsOf } from '../patches/values';
import { CheckedCluster } from '../read-cluster';

const KUBECONFIG = '/var/lib/kube-proxy/kubeconfig.conf';

/** The field that each way of recognizing a pod's traffic needs. */
const LOCAL_DETECTORS: Record<string, string> = {
  BridgeInterface: 'detectLocal.bridgeInterface',
  InterfaceNamePrefix: 'detectLocal.interfaceNamePrefix',
};

/** Refuses the combinations of settings with which kube-proxy does not start. */
export function checkKubeProxy({ spec, props }: CheckedCluster): void {
  const field = fieldAt(props, 'patches.kubeProxy');
  const get = (path: string): string => String(valueAt(spec.patches.kubeProxy ?? {}, path) ?? '');
  const refuse = (path: string, remedy: string): void => fieldAt(field, path).refuse(get(path), remedy);

  if (![KUBECONFIG, ''].includes(get('clientConnection.kubeconfig'))) refuse('clientConnection.kubeconfig', MANAGED);
  const mode = get('mode') || 'iptables';
  const longest = secondsOf(get(`${mode}.syncPeriod`)) || 30;
  if (secondsOf(get(`${mode}.minSyncPeriod`)) > longest) {
    refuse(`${mode}.minSyncPeriod`, `it must not be longer than syncPeriod (${longest}s); give both`);
  }
  const addresses = get('nodePortAddresses').split(',');
  if (addresses.includes('primary') && addresses.length > 1) refuse('nodePortAddresses', 'give "primary", or ranges');
  const needed = LOCAL_DETECTORS[get('detectLocalMode')];
  if (needed && !get(needed)) refuse('detectLocalMode', `it needs ${needed}, so add that`);
  if (![spec.podCidrs.join(), ''].includes(get('clusterCIDR'))) {
    field.at('clusterCIDR').warn('patched-clusterCIDR',
      `differs from podCidrs (${spec.podCidrs}), so kube-proxy may take pods' traffic for traffic from outside.`);
  }
}
