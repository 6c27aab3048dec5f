import { matches } from '../../support/selectors';

export interface Endpoint {
  address: string;
  namespace: string;
  labels: Record<string, string>;
}

function peerAddresses(peer: any, namespace: string, pods: Endpoint[], side: string) {
  if (peer.ipBlock) {
    const { cidr, except = [] } = peer.ipBlock;
    return cidr.includes(':') ? [] : [[`ip ${side} ${cidr}`, ...except.map(range => `ip ${side} != ${range}`)].join(' ')];
  }
  const inNamespace = (pod: Endpoint) => peer.namespaceSelector
    ? matches(peer.namespaceSelector, { 'kubernetes.io/metadata.name': pod.namespace })
    : pod.namespace === namespace;
  return pods.filter(pod => inNamespace(pod) && matches(peer.podSelector ?? {}, pod.labels)).map(({ address }) => `ip ${side} ${address}`);
}

/** nftables rules that enforce NetworkPolicies in one direction. A packet that may pass returns from the chain. */
export function policyRules(policies: any[], pods: Endpoint[], direction: 'Ingress' | 'Egress') {
  const [own, other, peersKey] = direction === 'Ingress' ? ['daddr', 'saddr', 'from'] : ['saddr', 'daddr', 'to'];
  return pods.flatMap(pod => {
    const selecting = policies.filter(({ metadata, spec }) =>
      metadata.namespace === pod.namespace && spec.policyTypes.includes(direction) && matches(spec.podSelector, pod.labels));
    const allowed = selecting.flatMap(({ spec }) => spec[direction.toLowerCase()] ?? []).flatMap(rule => {
      const peers = rule[peersKey]?.flatMap(peer => peerAddresses(peer, pod.namespace, pods, other)) ?? [''];
      const ports = rule.ports?.map(({ protocol, port, endPort }) => `${protocol.toLowerCase()} dport ${port}${endPort ? `-${endPort}` : ''}`) ?? [''];
      return peers.flatMap(peer => ports.map(port => `${peer} ${port} return`));
    });
    return selecting.length === 0 ? [] : [...allowed, 'drop'].map(rule => `ip ${own} ${pod.address} ${rule}`);
  });
}
