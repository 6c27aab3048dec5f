import { isIP } from 'node:net';
import { Address4, Address6 } from 'ip-address';

export type Family = 4 | 6;

export const FAMILIES = {
  4: { bits: 32, Address: Address4, example: '10.10.0.0/16' },
  6: { bits: 128, Address: Address6, example: 'fd00:10::/56' },
};

export function familyOf(notation: string): Family {
  return notation.includes(':') ? 6 : 4;
}

/** The length of a prefix that is given as a number or as a mask such as 255.255.0.0. */
export function prefixLength(suffix: string): number {
  if (isIP(suffix) !== 4) return /^\d+$/.test(suffix) ? Number(suffix) : NaN;
  const bits = suffix.split('.').map(part => Number(part).toString(2).padStart(8, '0')).join('');
  return /^(1*)0*$/.exec(bits)?.[1].length ?? NaN;
}

/** An IPv4 or IPv6 range. */
export class Cidr {
  private readonly first: bigint;
  private readonly last: bigint;
  readonly family: Family;
  readonly prefix: number;
  readonly size: number;

  constructor(notation: string) {
    this.family = familyOf(notation);
    const range = new FAMILIES[this.family].Address(notation);
    this.first = range.startAddress().bigInt();
    this.last = range.endAddress().bigInt();
    this.prefix = range.subnetMask;
    this.size = 2 ** (FAMILIES[this.family].bits - this.prefix);
  }

  /** The address `offset` places into the range. */
  at(offset: number): string {
    return FAMILIES[this.family].Address.fromBigInt(this.first + BigInt(offset)).correctForm();
  }

  /** The inverse of `at`. */
  offsetOf(address: string): number {
    return Number(new Cidr(address).first - this.first);
  }

  has(address: string): boolean {
    return this.overlaps(new Cidr(address));
  }

  /** The fewest ranges that hold every address of this one but the given one. */
  without(address: string): Cidr[] {
    if (!this.has(address)) return [this];
    const { bits, Address } = FAMILIES[this.family];
    return Array.from({ length: bits - this.prefix }, (_, bit) => {
      const [own, size] = [new Cidr(address).first, 2n ** BigInt(bit)];
      // The other half of the range that is twice as large.
      const neighbour = Address.fromBigInt(own / size % 2n === 0n ? own + size : own - size);
      return new Cidr(`${neighbour.correctForm()}/${bits - bit}`);
    });
  }

  overlaps(other: Cidr): boolean {
    return this.family === other.family && this.first <= other.last && other.first <= this.last;
  }

  toString(): string {
    return `${this.at(0)}/${this.prefix}`;
  }

  toJSON(): string {
    return this.toString();
  }
}
