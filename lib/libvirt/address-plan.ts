import { Cidr } from '../cluster/cidr';
import { digest, pickBelow } from '../identity/digest';

const DEFAULT_RANGES = new Cidr('10.160.0.0/11');
const DEFAULT_PREFIX = 24;
/** The addresses below it are for the host, the API and other things that are not nodes. */
const FIRST_NODE_OFFSET = 10;

export interface Reservation {
  readonly mac: string;
  readonly ip: string;
}

export function defaultRange(infraId: string): string {
  const index = pickBelow(2 ** (DEFAULT_PREFIX - DEFAULT_RANGES.prefix), 'network', infraId);
  return `${DEFAULT_RANGES.at(index * 2 ** (32 - DEFAULT_PREFIX))}/${DEFAULT_PREFIX}`;
}

/** Every address on a cluster's network. They follow from its range, its infra-id and the nodes' slots alone. */
export class AddressPlan {
  readonly gateway: string;
  readonly api: string;
  /** How many nodes fit. */
  readonly room: number;
  /** Of VRRP, by which the controllers pass the API's address on. */
  readonly routerId: number;
  private readonly macPrefix: string;

  constructor(readonly range: Cidr, infraId: string) {
    this.gateway = range.at(1);
    this.api = range.at(2);
    this.room = range.size - FIRST_NODE_OFFSET - 1;
    this.routerId = 1 + pickBelow(255, 'vrrp', infraId);
    // Locally administered, as QEMU's 52:54:00 is. That prefix would leave too few bits to tell clusters apart.
    this.macPrefix = `52${digest('mac', infraId).toString('hex').slice(0, 7)}`;
  }

  reservation(slot: number): Reservation {
    const mac = `${this.macPrefix}${slot.toString(16).padStart(3, '0')}`.replace(/..(?!$)/g, '$&:');
    return { mac, ip: this.range.at(FIRST_NODE_OFFSET + slot) };
  }
}
