import { isIPv4 } from 'node:net';
import { Address4 } from 'ip-address';
import { Field } from './input/faults';
import { list, Reader, refine, text } from './input/readers';

/** An IPv4 range. */
export class Cidr {
  private readonly range: Address4;
  private readonly first: bigint;
  readonly prefix: number;
  readonly size: number;

  constructor(notation: string) {
    this.range = new Address4(notation);
    this.first = this.range.startAddress().bigInt();
    this.prefix = this.range.subnetMask;
    this.size = 2 ** (32 - this.prefix);
  }

  /** The address `offset` places into the range. */
  at(offset: number): string {
    return Address4.fromBigInt(this.first + BigInt(offset)).correctForm();
  }

  overlaps(other: Cidr): boolean {
    return this.range.isInSubnet(other.range) || other.range.isInSubnet(this.range);
  }

  toString(): string {
    return `${this.at(0)}/${this.prefix}`;
  }
}

const UNUSABLE = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '224.0.0.0/4'].map(range => new Cidr(range));

export function cidr(shortestPrefix: number, longestPrefix: number): Reader<Cidr> {
  return refine(text, (value, field) => {
    const [, address, prefix] = /^(.*)\/(3[0-2]|[12]?\d)$/.exec(value.trim()) ?? [];
    if (!isIPv4(address ?? '')) return field.refuse(value, 'give an IPv4 range such as "10.10.0.0/16"');
    const range = new Cidr(`${address}/${prefix}`);
    if (range.at(0) !== address) return field.refuse(value, `that is an address inside a range, so did you mean "${range}"?`);
    if (range.prefix < shortestPrefix || range.prefix > longestPrefix) return field.refuse(value, `use a prefix from /${shortestPrefix} to /${longestPrefix}`);
    const unusable = UNUSABLE.find(other => other.overlaps(range));
    return unusable ? field.refuse(value, `${unusable} is reserved, so use a private range`) : range;
  });
}

export function cidrList(shortestPrefix: number, longestPrefix: number): Reader<Cidr[]> {
  return (value, field) => {
    if (Array.isArray(value) && value.length !== 1) return field.refuse(value, 'give exactly one IPv4 range');
    const ranges = list(cidr(shortestPrefix, longestPrefix))(value, field);
    return ranges?.length ? ranges : undefined;
  };
}

/** Reports at `field` every one of the named ranges that `range` overlaps. */
export function refuseOverlap(range: Cidr, field: Field, others: Record<string, readonly Cidr[]>): void {
  for (const [name, ranges] of Object.entries(others)) {
    for (const other of ranges.filter(candidate => candidate.overlaps(range))) {
      field.refuse(range.toString(), `it overlaps ${other} of ${name}, so change one of them`);
    }
  }
}
