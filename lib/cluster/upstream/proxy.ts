/*
 * curl, apt and Go programs (containerd, Helm and Ignition) each read a proxy's URL and exceptions in their own way.
 * These functions rewrite both into the forms on which all of them agree.
 */

import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { Cidr, prefixLength } from '../../util/cidr';

export const EVERY_HOST = '*';

/** The URL with its port, without which curl would dial 1080, and with no path. */
export function proxyAddress(given: string): string {
  const { protocol, username, password, hostname, port } = new URL(given);
  const login = username || password ? `${username}${password && `:${password}`}@` : '';
  return `${protocol}//${login}${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

function ranges(address: string, length: number): string[] | undefined {
  const family = isIP(address);
  if (!family || address.includes('%') || !(length <= (family === 4 ? 32 : 128))) return undefined;
  // curl takes a prefix of no bits for one of all bits.
  if (length === 0) return family === 4 ? ['0.0.0.0/1', '128.0.0.0/1'] : ['::/1', '8000::/1'];
  return [String(new Cidr(`${address}/${length}`))];
}

/** Reads an IPv4 range whose end is left out, as in "10.*", "10.1." and "169.254/16". */
function shortRange(entry: string): string[] | undefined {
  const [, start, suffix] = /^(\d+(?:\.\d+){0,2})(?:(?:\.\*)+|\.|\/(.+))$/.exec(entry) ?? [];
  if (!start) return undefined;
  const parts = start.split('.');
  return ranges([...parts, '0', '0', '0'].slice(0, 4).join('.'), suffix ? prefixLength(suffix) : 8 * parts.length);
}

function exception(given: string): string[] | undefined {
  if (given === EVERY_HOST) return [given];
  // Only Go understands a port, and nobody a scheme or brackets.
  const entry = given.replace(/^https?:\/\/([^/]*).*/i, '$1').replace(/^([^:]+|\[.*\]):\d+$/, '$1')
    .replace(/[[\]]/g, '');
  const [address, suffix, ...more] = entry.split('/');
  if (more.length > 0) return undefined;
  if (isIP(address) && suffix !== undefined) return ranges(address, prefixLength(suffix));
  if (isIP(address)) return address.includes('%') ? undefined : [new Cidr(address).at(0)];
  if (suffix !== undefined || /^[\d.*-]+$/.test(entry)) return shortRange(entry);
  const [, dot, name] = /^\*?(\.?)([\p{L}\p{N}_-]+(?:\.[\p{L}\p{N}_-]+)*)\.?$/u.exec(entry) ?? [];
  const ascii = name && domainToASCII(name);
  return ascii ? [dot + ascii] : undefined;
}

/** The hosts, domains and ranges that one entry of `noProxy` means. Undefined if it has something else. */
export function exceptionsIn(entry: string): string[] | undefined {
  const parts = entry.split(/[\s,;|]+/).filter(Boolean).map(exception);
  return parts.includes(undefined) ? undefined : parts.flatMap(part => part ?? []);
}

/** apt knows no ranges, so it needs the address of each server that is in one of them. */
export function addressesInRanges(urls: readonly string[], exceptions: readonly string[]): string[] {
  const listed = exceptions.filter(entry => entry.includes('/')).map(range => new Cidr(range));
  return urls.map(url => new URL(url).hostname.replace(/[[\]]/g, ''))
    .filter(host => isIP(host) && listed.some(range => range.has(host)));
}
