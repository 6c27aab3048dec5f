import { AddressPlan } from './address-plan';
import { metadataXml } from './metadata';
import { Module, Resource } from './terraform';
import { ClusterSpec } from '../cluster/spec';

/** dnsmasq names each node after the host name in its DHCP request, so nothing here depends on the nodes. */
export function addNetwork(module: Module, spec: ClusterSpec, plan: AddressPlan): Resource {
  const ownBalancer = spec.apiEndpoint.host !== undefined;
  return module.resource('libvirt_network', 'network', {
    name: spec.infraId,
    autostart: true,
    forward: { mode: 'nat' },
    // With the white space that libvirt gives back, or the provider reports an inconsistent result.
    metadata: { xml: `\n    ${metadataXml({ 'infra-id': spec.infraId })}\n  ` },
    // The name of the user's own balancer may be in this domain, and only their DNS knows it.
    domain: { name: spec.dnsDomain, local_only: ownBalancer ? 'no' : 'yes' },
    dns: { enable: 'yes', host: ownBalancer ? undefined : [{ ip: plan.api, hostnames: [{ hostname: spec.apiName }] }] },
    ips: [{
      family: 'ipv4',
      address: plan.gateway,
      prefix: plan.range.prefix,
      // Every slot from the start: the provider cannot change a network without cutting its guests off.
      dhcp: { hosts: Array.from({ length: plan.room }, (_, slot) => plan.reservation(slot)) },
    }],
  });
}
