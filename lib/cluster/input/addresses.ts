import { isIP, isIPv4 } from 'node:net';
import { Field } from './faults';
import { Reader, refine, text } from './readers';
import { Cidr, FAMILIES, Family, familyOf } from '../../util/cidr';

type Prefixes = readonly [shortest: number, longest: number];

/** Unspecified, loopback, link-local and multicast addresses. */
const UNUSABLE = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '224.0.0.0/4', '::/8', 'fe80::/10', 'ff00::/8']
  .map(range => new Cidr(range));

/** Returns the address in its shortest form, or undefined if the text is no address. */
function normalized(given: string): string | undefined {
  return isIP(given) && !given.includes('%') ? new Cidr(given).at(0) : undefined;
}

export const address: Reader<string> = refine(text, (value, field) =>
  normalized(value.trim()) ?? field.refuse(value, 'give an IP address'));

export const address4: Reader<string> = refine(text, (value, field) =>
  isIPv4(value.trim()) ? value.trim() : field.refuse(value, 'give an IPv4 address'));

/** An address with the prefix of its network, as `ip address` shows it. */
export interface InterfaceAddress {
  readonly host: string;
  readonly range: Cidr;
}

function parseWithPrefix(value: string): InterfaceAddress | undefined {
  const [, given = '', prefix] = /^(.*)\/(0|[1-9]\d{0,2})$/.exec(value.trim()) ?? [];
  const host = normalized(given);
  if (!host || Number(prefix) > FAMILIES[familyOf(host)].bits) return undefined;
  return { host, range: new Cidr(`${host}/${prefix}`) };
}

export const interfaceAddress: Reader<InterfaceAddress> = refine(text, (value, field) => {
  const read = parseWithPrefix(value);
  if (read && read.host !== read.range.at(0)) return read;
  return field.refuse(value, 'give a host\'s address with its prefix, such as "192.168.1.50/24"');
});

/** Reads any range. With `family`, it must be of that family. */
export function anyCidr(family?: Family): Reader<Cidr> {
  return refine(text, (value, field) => {
    const read = parseWithPrefix(value);
    if (!read || (family && read.range.family !== family)) {
      const kind = family ? `IPv${family}` : 'IP';
      return field.refuse(value, `give an ${kind} range such as "${FAMILIES[family ?? 4].example}"`);
    }
    if (read.range.at(0) === read.host) return read.range;
    return field.refuse(value, `that is an address inside a range, so did you mean "${read.range}"?`);
  });
}

/** Reads a range that addresses are handed out from, so it must be usable and of a workable size. */
export function cidr(family: Family, [shortest, longest]: Prefixes): Reader<Cidr> {
  return refine(anyCidr(family), (range, field) => {
    if (range.prefix < shortest || range.prefix > longest) {
      const remedy = shortest === longest ? `use a /${longest}` : `use a prefix from /${shortest} to /${longest}`;
      return field.refuse(String(range), remedy);
    }
    const unusable = UNUSABLE.find(other => other.overlaps(range));
    return unusable ? field.refuse(String(range), `${unusable} is reserved, so use a private range`) : range;
  });
}

/** An IPv4 range, and for dual stack an IPv6 one after it. */
export function cidrPair(prefixes4: Prefixes, prefixes6: Prefixes): Reader<Cidr[]> {
  return (value, field) => {
    if (!Array.isArray(value)) return field.refuse(value, 'give a list');
    if (value.length < 1 || value.length > 2) {
      return field.refuse(value, 'give one IPv4 range, and for dual stack an IPv6 range after it');
    }
    const readers = [cidr(4, prefixes4), cidr(6, prefixes6)];
    const ranges = Array.from(value, (entry, index) => readers[index](entry, field.at(index)));
    return ranges.every(range => range !== undefined) ? ranges : undefined;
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
