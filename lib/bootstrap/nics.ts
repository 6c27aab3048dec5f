import { isIPv6 } from 'node:net';
import { NodeFile } from '../cluster/pool-props';
import { toYaml } from '../util/yaml';

/** A network interface of a VM, in no system's format yet. */
export interface Nic {
  /** A DNS label. The one with the default route is `primary`. */
  readonly id: string;
  /** Without one it is whichever interface no other entry takes: on KubeVirt's pod network the MAC changes at each start. */
  readonly mac?: string;
  readonly dhcp4: boolean;
  /** By router advertisement or DHCPv6. Undefined leaves it to the system. */
  readonly dhcp6?: boolean;
  /** With their prefixes. */
  readonly addresses?: string[];
  readonly gateways?: string[];
  readonly dnsServers?: string[];
  /** Searched in addition to those from DHCP. systemd-resolved sends a name in .local to DNS only for such a domain. */
  readonly searchDomains?: string[];
  /** Wins over the MTU from DHCP. */
  readonly mtu?: number;
}

export const PRIMARY_NIC = 'primary';

/** The systems take the first file that matches an interface, by name, so the primary's must sort last. */
function fileName({ id }: Nic): string {
  return id === PRIMARY_NIC ? id : `extra-${id}`;
}

function netplanEntry({ id, mac, dhcp4, dhcp6, addresses, gateways, dnsServers, searchDomains, mtu }: Nic): object {
  const isPrimary = id === PRIMARY_NIC;
  // systemd-resolved sends a name in .local to DNS only for a domain that it was given.
  const scope = isPrimary ? { 'use-domains': true } : { 'use-domains': 'route', 'use-routes': false };
  const overrides = { ...scope, ...mtu && { 'use-mtu': false } };
  return {
    'match': mac ? { macaddress: mac } : { name: 'e*' },
    // By MAC, so that a new disk gets the old lease.
    ...dhcp4 && { 'dhcp4': true, 'dhcp-identifier': 'mac', 'dhcp4-overrides': overrides },
    // netplan insists on the same overrides for both.
    ...dhcp6 && { 'dhcp6': true, 'dhcp6-overrides': overrides },
    // Once the node forwards, it would no longer take advertisements by itself.
    'accept-ra': dhcp6,
    addresses,
    'routes': gateways?.map(via => ({ to: isIPv6(via) ? '::/0' : '0.0.0.0/0', via })),
    'nameservers': (dnsServers ?? searchDomains) && { addresses: dnsServers, search: searchDomains },
    mtu,
    'optional': isPrimary ? undefined : true,
  };
}

export function netplanConfig(nics: Nic[]): string {
  return toYaml({ version: 2, ethernets: Object.fromEntries(nics.map(nic => [fileName(nic), netplanEntry(nic)])) });
}

type Setting = [key: string, value: string | number | boolean | undefined];

function iniFile(sections: Record<string, Setting[]>): string {
  const lines = (settings: Setting[]): string => settings.filter(([, value]) => value !== undefined).map(pair => `${pair.join('=')}\n`).join('');
  return Object.entries(sections).map(([name, settings]) => `[${name}]\n${lines(settings)}`).join('\n');
}

/** For Flatcar. */
export function networkdFile(nic: Nic): NodeFile {
  const isPrimary = nic.id === PRIMARY_NIC;
  const each = (key: string, values: string[] = []): Setting[] => values.map(value => [key, value]);
  const content = iniFile({
    Match: [nic.mac ? ['MACAddress', nic.mac] : ['Name', 'e*'], ['Type', 'ether']],
    Link: [['MTUBytes', nic.mtu], ['RequiredForOnline', isPrimary]],
    Network: [
      ['DHCP', nic.dhcp4 ? nic.dhcp6 ? 'yes' : 'ipv4' : 'no'],
      ['IPv6AcceptRA', nic.dhcp6],
      ...each('Address', nic.addresses),
      ...each('Gateway', nic.gateways),
      ...each('DNS', nic.dnsServers),
      ...each('Domains', nic.searchDomains),
    ],
    DHCPv4: [['ClientIdentifier', 'mac'], ['UseMTU', !nic.mtu], ['UseDomains', isPrimary || 'route'], ['UseRoutes', isPrimary]],
  });
  return { path: `/etc/systemd/network/10-${fileName(nic)}.network`, content };
}

/** For Fedora CoreOS. */
export function networkManagerFile(nic: Nic): NodeFile {
  const isPrimary = nic.id === PRIMARY_NIC;
  const family = (six: boolean, automatic: boolean | undefined): Setting[] => {
    const own = (values: string[] = []): string[] => values.filter(value => value.includes(':') === six);
    return [
      ['method', automatic ? 'auto' : own(nic.addresses).length > 0 ? 'manual' : 'link-local'],
      ...own(nic.addresses).map((address, index): Setting => [`address${index + 1}`, address]),
      ['gateway', own(nic.gateways)[0]],
      ['dns', own(nic.dnsServers).join(';') || undefined],
      ['never-default', !isPrimary],
    ];
  };
  const content = iniFile({
    connection: [['id', nic.id], ['type', 'ethernet'], ['autoconnect-priority', nic.mac ? 10 : 0]],
    ethernet: [['mac-address', nic.mac], ['mtu', nic.mtu]],
    ipv4: [...family(false, nic.dhcp4), ['dns-search', nic.searchDomains?.join(';')], ['dhcp-client-id', 'mac']],
    ipv6: family(true, nic.dhcp6),
  });
  return { path: `/etc/NetworkManager/system-connections/${fileName(nic)}.nmconnection`, content, mode: '0600' };
}
