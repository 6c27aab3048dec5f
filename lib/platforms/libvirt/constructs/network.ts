import { AddressPlan } from './address-plan';
import { Host } from './hosts';
import { metadataXml } from './metadata';
import { literal, Module, Resource } from './terraform';
import { ClusterSpec } from '../../../cluster/spec';
import { JsonObject } from '../../../util/json';

/**
 * Adds the cluster's own network. It reserves every address from the start, whichever nodes, ingress or bastion exist,
 * because the provider cannot change a network without cutting its guests off.
 */
export function addNetwork(
  module: Module, host: Host, spec: ClusterSpec, plan: AddressPlan, guard: Resource,
): Resource {
  const ownBalancer = spec.apiEndpoint.host !== undefined;
  const { mtu, dnsServers } = plan.input;
  return module.resource('libvirt_network', 'network', {
    name: spec.infraId,
    autostart: true,
    forward: { mode: plan.mode, nat: plan.mode === 'nat' && plan.range6 ? { ipv6: 'yes' } : undefined },
    mtu: mtu && { size: mtu },
    // The white space must be what libvirt gives back, or the provider reports an inconsistent result.
    metadata: { xml: `\n    ${metadataXml({ 'infra-id': spec.infraId })}\n  ` },
    // dnsmasq names each node after the host name in its DHCP request. Other names in the domain are looked up
    // outside only if the user has a load balancer, whose name may be among them.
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

/** The network's props that cannot change after the first deploy, as the cluster's guard shows them. */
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
  const entries = Object.entries(settings).map(([prop, value]) => [`network.${prop}`, String(value ?? 'none')]);
  return Object.fromEntries(entries);
}

/** A line of a zone file, for the user's own DNS. */
export function dnsRecord(name: string, address: string): string {
  return `${name}. IN ${address.includes(':') ? 'AAAA' : 'A'} ${address}`;
}
