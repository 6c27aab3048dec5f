export const SSH_PORT = 22;
export const KUBELET_PORT = 10250;
/** Kubernetes' default range for node ports. */
export const NODE_PORTS = { first: 30000, last: 32767 };
export const DEFAULT_API_PORT = 6443;
export const ETCD_CLIENT_PORT = 2379;
export const ETCD_PEER_PORT = 2380;
/** Where a controller with no cluster data says so to the founder. */
export const HANDSHAKE_PORT = 2382;
export const FLANNEL_HEALTH_PORT = 10267;
/** The bytes that VXLAN adds to each packet over IPv4. */
export const VXLAN_OVERHEAD = 50;

export interface PortRange {
  readonly first: number;
  readonly last: number;
}

/** Reads a range as the API server does: "30000", "30000-32767" or "30000+100". Other text gives NaN. */
export function portRangeOf(text: string): PortRange {
  const [, first, sign, second = first] = /^(\d+)(?:([-+])(\d+))?$/.exec(text) ?? [];
  return { first: Number(first), last: Number(second) + (sign === '+' ? Number(first) : 0) };
}

/** The ports that a node already uses, each with what uses it. */
export const TAKEN_PORTS: ReadonlyMap<number, string> = new Map([
  [SSH_PORT, 'SSH'],
  [53, 'DNS'],
  [ETCD_CLIENT_PORT, 'etcd'],
  [ETCD_PEER_PORT, 'etcd'],
  [2381, 'etcd'],
  [HANDSHAKE_PORT, 'the founder\'s handshake'],
  [10248, 'the kubelet'],
  [10249, 'kube-proxy'],
  [KUBELET_PORT, 'the kubelet'],
  [10256, 'kube-proxy'],
  [10257, 'the controller manager'],
  [10259, 'the scheduler'],
  [FLANNEL_HEALTH_PORT, 'flannel'],
]);
