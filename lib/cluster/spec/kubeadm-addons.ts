/* kubeadm installs kube-proxy and CoreDNS, unless a patch skips the addon's phase or turns it off. */

import { ClusterSpec } from '.';
import { valueAt } from '../input/patches';

function isInstalled({ patches: { kubeadm } }: ClusterSpec, phase: string, switchPath: string): boolean {
  const skippedPhases = [valueAt(kubeadm?.init ?? {}, 'skipPhases')].flat();
  const isSkipped = skippedPhases.includes('addon') || skippedPhases.includes(phase);
  return !isSkipped && valueAt(kubeadm?.cluster ?? {}, switchPath) !== true;
}

export function hasKubeProxy(spec: ClusterSpec): boolean {
  return isInstalled(spec, 'addon/kube-proxy', 'proxy.disabled');
}

export function hasCoreDns(spec: ClusterSpec): boolean {
  return isInstalled(spec, 'addon/coredns', 'dns.disabled');
}
