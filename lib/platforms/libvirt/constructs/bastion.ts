import { AddressPlan } from './address-plan';
import { Host } from './hosts';
import { LibvirtInput } from './input';
import { PRIMARY_NIC } from '../../../bootstrap/model/nics';
import { CheckedCluster } from '../../../cluster/read-cluster';
import { Defaults } from '../../../cluster/spec/defaults';
import { resolveBastion } from '../../../cluster/spec/pools';
import { BastionPlan } from '../../../synth/platform-stages';

type BastionInput = NonNullable<LibvirtInput['bastion']>;

interface BastionContext {
  readonly addresses: AddressPlan;
  readonly host: Host;
  /** The port of the Kubernetes API. */
  readonly port: number;
  readonly defaults: Defaults;
}

function lanSettings({ address, gateway = address.range.at(1) }: BastionInput): { address: string; gateway: string } {
  return { address: `${address.host}/${address.range.prefix}`, gateway };
}

/** The bastion has one interface on the LAN and one on the cluster's network, and forwards ports between them. */
export function planBastion(cluster: CheckedCluster, input: BastionInput, context: BastionContext): BastionPlan {
  const { addresses, host, port, defaults } = context;
  const { bastionLanMac: lanMac, bastion: inside } = addresses;
  const { address, gateway } = lanSettings(input);
  return {
    vm: resolveBastion(input.image, cluster, defaults, cluster.props.at('platform').at('bastion')),
    wiring: {
      nics: [
        { id: PRIMARY_NIC, mac: lanMac, dhcp4: false, addresses: [address], gateways: [gateway] },
        { id: 'cluster', mac: inside.mac, dhcp4: true, mtu: addresses.input.mtu },
      ],
      nodes: { range: String(addresses.range), except: addresses.gateway },
      forwards: {
        80: `${addresses.ingress}:80`,
        443: `${addresses.ingress}:443`,
        ...!cluster.spec.apiEndpoint.host && { [port]: `${addresses.api}:${port}` },
      },
    },
    described: {
      host: host.name,
      addresses: [input.address.host, inside.ip],
      macs: { default: lanMac, cluster: inside.mac },
    },
  };
}

/** The bastion's place on the LAN, as its guard shows it. */
export function frozenBastion(input?: BastionInput): string {
  if (!input) return 'none';
  const { address, gateway } = lanSettings(input);
  return `${address} on ${input.bridge}, with the gateway ${gateway}`;
}
