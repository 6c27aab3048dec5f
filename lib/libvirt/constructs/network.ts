import { AddressPlan } from './address-plan';
import { Host } from './hosts';
import { metadataXml } from './metadata';
import { literal, Module, Resource } from './terraform';
import { ClusterSpec } from '../../cluster/spec';
import { JsonObject } from '../../util/json';

/** Nothing here depends on the nodes, the ingress or the bastion: the provider cannot change a network without cutting its guests off. */
export function addNetwork(module: Module, host: Host, spec: ClusterSpec, plan: AddressPlan, guard: Resource): Resource {
  const ownBalancer = spec.apiEndpoint.host !== undefined;
  const { mtu, dnsServers } = plan.input;
  return module.resource('libvirt_network', 'network', {
    name: spec.infraId,
    autostart: true,
    forward: { mode: plan.mode, nat: plan.mode === 'nat' && plan.range6 ? { ipv6: 'yes' } : undefined },
    mtu: mtu && { size: mtu },
    // With the white space that libvirt gives back, or the provider reports an inconsistent result.
    metadata: { xml: `\n    ${metadataXml({ 'infra-id': spec.infraId })}\n  ` },
    // dnsmasq names each node after the host name in its request. The name of the user's own balancer may be in this domain too.
    domain: { name: spec.dnsDomain, local_only: ownBalancer ? 'no' : 'yes' },
    dns: {
      enable: 'yes',
      host: ownBalancer ? undefined : [{ ip: plan.api, hostnames: [{ hostname: spec.apiName }] }],
      forwarders: dnsServers?.map(addr => ({ addr })),
    },
    dnsmasq_options: { option: [{ value: `address=/${spec.appsDomain}/${plan.ingress}` }] },
    ips: [
      {
        family: 'ipv4',
        address: plan.gateway,
        prefix: plan.range.prefix,
        dhcp: { hosts: [plan.bastion, ...Array.from({ length: plan.room }, (_, slot) => plan.reservation(slot))] },
      },
      ...plan.range6 ? [{ family: 'ipv6', address: plan.gateway6, prefix: plan.range6.prefix }] : [],
    ],
  }, { uri: host.uri, dependsOn: [guard] });
}

export function bridgeSource(bridge: string): JsonObject {
  return { bridge: { bridge } };
}

/** What a node's interface is plugged into. */
export function interfaceSource({ input: { existing } }: AddressPlan, host: Host, network?: Resource): JsonObject {
  return host.bridge ? bridgeSource(host.bridge) : { network: { network: network?.ref('name') ?? literal(existing!) } };
}

/** What the nodes on a network were set up with, by prop. */
export function frozenNetwork(plan: AddressPlan): Record<string, string> {
  const { existing, mtu, dnsServers } = plan.input;
  const settings = {
    mode: plan.mode,
    existing,
    cidr: plan.range,
    ipv6Cidr: plan.range6,
    gateway: plan.gateway,
    ipv6Gateway: plan.gateway6,
    range: `from ${plan.api}`,
    dnsServers: dnsServers?.join(', '),
    mtu,
    routerId: plan.routerId,
  };
  return Object.fromEntries(Object.entries(settings).map(([prop, value]) => [`network.${prop}`, String(value ?? 'none')]));
}

/** For a network whose DNS is not the cluster's. */
export function dnsRecord(name: string, address: string): string {
  return `${name}. IN ${address.includes(':') ? 'AAAA' : 'A'} ${address}`;
}
