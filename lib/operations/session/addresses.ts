import { isIP } from 'node:net';
import { ClusterDescription } from '../../description/cluster';
import { Cidr } from '../../util/cidr';

/** Unspecified, loopback and link-local addresses. */
const UNROUTABLE = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '::/127', 'fe80::/10'];

/**
 * Picks the VM's own addresses from all that a platform reports, and puts IPv4 first. It leaves out those that are
 * unroutable or floating, and those of pods and Services.
 */
export function ownAddresses(
  reported: readonly string[],
  { podCidrs, serviceCidrs }: ClusterDescription,
  floating: readonly string[],
): string[] {
  const foreign = [...UNROUTABLE, ...podCidrs, ...serviceCidrs, ...floating].map(range => new Cidr(range));
  // A platform may add a prefix length or a zone.
  const bare = reported.map(address => address.replace(/[/%].*/, ''));
  return [...new Set(bare)]
    .filter(address => isIP(address) && !foreign.some(range => range.has(address)))
    .sort((a, b) => isIP(a) - isIP(b));
}

export function hostAndPort(host: string, port: number): string {
  return `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
}
