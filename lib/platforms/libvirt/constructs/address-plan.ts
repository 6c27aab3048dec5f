import { ipv6Cidr, NetworkInput } from './input';
import { Nic, PRIMARY_NIC } from '../../../bootstrap/model/nics';
import { cidr as readCidr } from '../../../cluster/input/addresses';
import { Field } from '../../../cluster/input/faults';
import { accepts } from '../../../cluster/input/readers';
import { ClusterSpec } from '../../../cluster/spec';
import { Defaults } from '../../../cluster/spec/defaults';
import { Cidr } from '../../../util/cidr';
import { digest, pickBelow } from '../../../util/digest';

const DEFAULT_RANGES = new Cidr('10.160.0.0/11');
const DEFAULT_PREFIX = 24;
/** Where things are in the range of a network that the cluster creates. */
const OWN_OFFSETS = { api: 2, bastion: 4, nodes: 10 };
/** Such a network lists a DHCP reservation for each of its addresses, so it cannot be large. */
const ownCidr = readCidr(4, [20, 28]);
/** A MAC has three hex digits for the slot, and the two highest values are the bastion's. */
const MOST_SLOTS = 0xffe;

export interface Reservation {
  readonly mac: string;
  readonly ip: string;
}

/** A node's place on the network. */
export interface Attachment extends Reservation {
  /** Its IPv6 address, if the network has such a range. */
  readonly ip6?: string;
  /** Its interface. The addresses are static, unless the cluster's own DHCP server gives it the IPv4 one. */
  readonly nic: Nic;
  /** The address and a fixed MAC as one value for the node's guard, which never learns a further prop. */
  readonly frozen: string;
}

function withColons(hexDigits: string): string {
  return hexDigits.replace(/..(?!$)/g, '$&:');
}

function defaultRange(infraId: string): string {
  const index = pickBelow(2 ** (DEFAULT_PREFIX - DEFAULT_RANGES.prefix), 'network', infraId);
  return `${DEFAULT_RANGES.at(index * 2 ** (32 - DEFAULT_PREFIX))}/${DEFAULT_PREFIX}`;
}

function defaultRange6(infraId: string): string {
  // A unique local prefix is "fd" and 40 random bits, written in groups of four digits.
  const prefix = `fd${digest('network6', infraId).toString('hex', 0, 5)}`.replace(/.{4}/g, '$&:');
  return new Cidr(`${prefix}:/64`).toString();
}

function checkOwn(input: NetworkInput, field: Field): void {
  for (const prop of (['range', 'gateway', 'ipv6Gateway', 'bridge'] as const).filter(name => input[name])) {
    field.at(prop).report('is for a network that the cluster does not create; leave it out, or set mode to "bridge"');
  }
  if (input.cidr) ownCidr(String(input.cidr), field.at('cidr'));
}

function checkShared(input: NetworkInput, dualStack: boolean, field: Field): void {
  const { cidr, range, gateway = cidr?.at(1) } = input;
  if (input.bridge && input.existing) {
    field.at('bridge').refuse(input.bridge, 'existing is set too, so leave one of them out');
  }
  const required = 'is required on a bridge or an existing network';
  if (!cidr) field.at('cidr').report(`${required}; give the range of that whole network`);
  if (!range) field.at('range').report(`${required}; give addresses that nothing else uses, as { first, last }`);
  if (!input.ipv6Cidr) {
    if (dualStack) field.at('ipv6Cidr').report('is required for a dual-stack cluster here; give the network\'s /64');
    if (input.ipv6Gateway) field.at('ipv6Gateway').report('needs ipv6Cidr; give that, or leave it out');
  }
  if (!cidr || !range || !gateway) return;
  const [first, last, router] = [range.first, range.last, gateway].map(address => cidr.offsetOf(address));
  if (!cidr.has(gateway)) field.at('gateway').refuse(gateway, `give an address in ${cidr}`);
  if (first < 1 || last > cidr.size - 2 || first > last) {
    const usable = `from ${cidr.at(1)} to ${cidr.at(cidr.size - 2)}`;
    field.at('range').refuse(range, `give addresses ${usable}, the lower one first`);
  } else if (first <= router && router <= last) {
    field.at('range').refuse(range, `it holds the gateway, ${gateway}, so leave that out`);
  }
}

/**
 * Every address on a cluster's network. They follow from the props, the infra-id and the nodes' slots alone. A slot is
 * the number that identity.json records for a node, and that the node keeps for life.
 */
export class AddressPlan {
  /** Whether the cluster creates the network, and has its DHCP and DNS. */
  readonly isOwn: boolean;
  readonly mode: NonNullable<NetworkInput['mode']>;
  readonly range: Cidr;
  readonly range6?: Cidr;
  readonly gateway: string;
  readonly gateway6?: string;
  /** The API's floating address. */
  readonly api: string;
  /** The ingress's floating address. It is set aside even if the cluster has no ingress. */
  readonly ingress: string;
  /** How many nodes fit. */
  readonly room: number;
  /** The VRRP id of the API's floating address. The ingress has the next id. */
  readonly routerId: number;
  /** The offset in `range` of the address of slot 0. */
  private readonly firstNode: number;
  private readonly macPrefix: string;

  constructor({ infraId, dualStack }: ClusterSpec, defaults: Defaults, readonly input: NetworkInput, field: Field) {
    this.mode = input.mode ?? 'nat';
    this.isOwn = this.mode !== 'bridge' && !input.existing;
    if (this.isOwn) checkOwn(input, field);
    else checkShared(input, dualStack, field);

    this.range = input.cidr ?? new Cidr(defaults.get('network.cidr', defaultRange(infraId), accepts(ownCidr)));
    this.range6 = input.ipv6Cidr;
    if (dualStack) {
      this.range6 ??= new Cidr(defaults.get('network.ipv6Cidr', defaultRange6(infraId), accepts(ipv6Cidr)));
    }
    this.gateway = input.gateway ?? this.range.at(1);
    this.gateway6 = input.ipv6Gateway ?? this.range6?.at(1);
    // A faulty range has been reported, and the whole network stands in for it.
    const shared = input.range && this.range.has(input.range.first) ? input.range : undefined;
    const api = shared ? this.range.offsetOf(shared.first) : OWN_OFFSETS.api;
    this.api = this.range.at(api);
    this.ingress = this.range.at(api + 1);
    this.firstNode = shared ? api + 2 : OWN_OFFSETS.nodes;
    const lastNode = shared ? this.range.offsetOf(shared.last) : this.range.size - 2;
    this.room = Math.min(MOST_SLOTS, Math.max(0, lastNode - this.firstNode + 1));
    this.routerId = input.routerId ?? defaults.get('network.routerId', 1 + 2 * pickBelow(127, 'vrrp', infraId));
    // "52" marks a MAC as locally administered. QEMU's usual 52:54:00 would leave too few bits to tell clusters apart.
    this.macPrefix = `52${digest('mac', infraId).toString('hex').slice(0, 7)}`;
  }

  get bastion(): Reservation {
    return { mac: this.mac(MOST_SLOTS + 1), ip: this.range.at(OWN_OFFSETS.bastion) };
  }

  get bastionLanMac(): string {
    return this.mac(MOST_SLOTS);
  }

  get lastNode(): string {
    return this.range.at(this.firstNode + this.room - 1);
  }

  reservation(slot: number): Reservation {
    return { mac: this.mac(slot), ip: this.range.at(this.firstNode + slot) };
  }

  /** The slot that stands for an address, even beyond `room`, which can rise. Undefined if there can be none. */
  slotOf(address: string): number | undefined {
    const slot = this.range.offsetOf(address) - this.firstNode;
    return slot >= 0 && slot < MOST_SLOTS ? slot : undefined;
  }

  /** Whether the MAC is that of a slot or of the bastion. */
  handsOut(mac: string): boolean {
    return mac.replaceAll(':', '').startsWith(this.macPrefix);
  }

  /** Says what has, or can get, an address from `first` to `last`. It does not know the nodes' fixed addresses. */
  usedBy(first: string, last: string): string | undefined {
    const parts = [
      ['the gateway', this.gateway, this.gateway],
      ['the API', this.api, this.api],
      ['the ingress', this.ingress, this.ingress],
      ...this.isOwn ? [['the bastion', this.bastion.ip, this.bastion.ip]] : [],
      ['the nodes', this.reservation(0).ip, this.lastNode],
    ];
    const offset = (address: string): number => this.range.offsetOf(address);
    const [name, from, to] =
      parts.find(part => offset(first) <= offset(part[2]) && offset(part[1]) <= offset(last)) ?? [];
    return name && `${name} (${from === to ? from : `${from} to ${to}`})`;
  }

  /** The place on the network of a node with this address, and with this MAC if the user has given one. */
  attach(ip: string, fixedMac?: string): Attachment {
    const slot = this.slotOf(ip);
    const ownMac = slot === undefined
      ? withColons(`52${digest('mac', this.macPrefix, ip).toString('hex', 0, 5)}`)
      : this.mac(slot);
    const mac = fixedMac ?? ownMac;
    const ip6 = this.range6?.at(this.range.offsetOf(ip));
    const ipv6 = ip6 ? { addresses: [`${ip6}/64`], gateways: [this.gateway6!], dhcp6: false as const } : undefined;
    const common = { id: PRIMARY_NIC, mac, mtu: this.input.mtu, ...ipv6 };
    // The cluster's own DHCP server knows only the slots' MACs, and its network cannot be changed to learn another.
    const nic: Nic = this.isOwn && mac === ownMac ? { ...common, dhcp4: true } : {
      ...common,
      dhcp4: false,
      addresses: [`${ip}/${this.range.prefix}`, ...ipv6?.addresses ?? []],
      gateways: [this.gateway, ...ipv6?.gateways ?? []],
      // The cluster's own DNS server, on the gateway, forwards to `dnsServers`.
      dnsServers: (this.isOwn ? undefined : this.input.dnsServers) ?? [this.gateway],
    };
    return { ip, ip6, mac, nic, frozen: mac === ownMac ? ip : `${ip} with the MAC ${mac}` };
  }

  private mac(slot: number): string {
    return withColons(`${this.macPrefix}${slot.toString(16).padStart(3, '0')}`);
  }
}
