import { isIP } from 'node:net';
import { ClusterDescription } from '../description/cluster';
import { Cidr } from '../util/cidr';

const NEVER = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '::/127', 'fe80::/10'];

/** Of all that a platform reports, those that are the VM's own: IPv4 first, and none that is link-local, a pod's, a Service's or floating. */
export function ownAddresses(reported: string[], { podCidrs, serviceCidrs, platform }: ClusterDescription, family?: 4 | 6): string[] {
  const floating = platform.kind === 'libvirt' ? platform.floatingAddresses : [];
  const foreign = [...NEVER, ...podCidrs, ...serviceCidrs, ...floating].map(range => new Cidr(range));
  return [...new Set(reported.map(address => address.replace(/[/%].*/, '')))]
    .filter(address => isIP(address) && isIP(address) === (family ?? isIP(address)) && !foreign.some(range => range.has(address)))
    .sort((a, b) => isIP(a) - isIP(b));
}

export function hostAndPort(host: string, port: number): string {
  return `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
}
