import { AddressPlan } from './address-plan';
import { LibvirtInput } from './input';
import { BastionWiring } from '../../bootstrap/bastion';
import { PRIMARY_NIC } from '../../bootstrap/nics';
import { ClusterSpec } from '../../cluster/spec';

export function bastionWiring({ address, gateway }: NonNullable<LibvirtInput['bastion']>, spec: ClusterSpec, plan: AddressPlan, apiPort: number): BastionWiring {
  return {
    nics: [
      { id: PRIMARY_NIC, mac: plan.bastionLanMac, dhcp4: false, addresses: [`${address.host}/${address.range.prefix}`], gateways: [gateway ?? address.range.at(1)] },
      { id: 'cluster', mac: plan.bastion.mac, dhcp4: true, mtu: plan.input.mtu },
    ],
    nodes: { range: String(plan.range), except: plan.gateway },
    forwards: { 80: `${plan.ingress}:80`, 443: `${plan.ingress}:443`, ...!spec.apiEndpoint.host && { [apiPort]: `${plan.api}:${apiPort}` } },
  };
}
