/* kubeadm's settings for emulated VMs, where everything takes many times as long. */

import { flagList } from '../../cluster/patches/flags';
import { JsonObject } from '../../util/json';

const SLOW_LEASES = {
  extraArgs: flagList({
    'leader-elect-lease-duration': '120s',
    'leader-elect-renew-deadline': '100s',
    'leader-elect-retry-period': '10s',
  }),
};

export const SLOW_CLUSTER: JsonObject = {
  etcd: { local: { extraArgs: flagList({ 'heartbeat-interval': '1000', 'election-timeout': '10000' }) } },
  // A busy etcd misses the default of 2 s for minutes on end. The kubelet's probes give up after 15 s.
  apiServer: { extraArgs: flagList({ 'etcd-healthcheck-timeout': '14s', 'etcd-readycheck-timeout': '14s' }) },
  controllerManager: SLOW_LEASES,
  scheduler: SLOW_LEASES,
};

const TIMEOUT_MINUTES = {
  controlPlaneComponentHealthCheck: 20,
  kubeletHealthCheck: 20,
  kubernetesAPICall: 5,
  etcdAPICall: 10,
  tlsBootstrap: 20,
};

/** @param entry spells one timeout, which kubeadm and Cluster API each do in their own way */
export function slowTimeouts(entry: (name: string, minutes: number) => [string, string | number]): JsonObject {
  return { timeouts: Object.fromEntries(Object.entries(TIMEOUT_MINUTES).map(pair => entry(...pair))) };
}
