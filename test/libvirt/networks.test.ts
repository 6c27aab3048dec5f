import { seedOf } from '../support/seed';
import { Description, faultsOf, synthesized } from '../support/synth';
import { Identity } from 'cdk-virt-cluster';
import { LibvirtNetworkOptions, LibvirtPlatformProps } from 'cdk-virt-cluster/libvirt';

const LAN: LibvirtNetworkOptions = { mode: 'bridge', bridge: 'br0', cidr: '192.168.1.0/24', range: { first: '192.168.1.100', last: '192.168.1.119' } };
const DUAL_STACK = { podCidrs: ['10.208.0.0/14', 'fd00:208::/56'], serviceCidrs: ['10.212.0.0/16', 'fd00:212::/112'] };
const [a, b, c] = ['a', 'b', 'c'].map(name => ({ uri: `qemu+tls://${name}/system` }));

test('on a bridge the nodes have static addresses, and the outputs list the records', () => {
  const project = synthesized('libvirt',
    { ...DUAL_STACK, ingress: { pool: 'controllers' }, libvirt: { network: { ...LAN, ipv6Cidr: 'FD00:1:0::/64', gateway: '192.168.1.254' } } });
  const { resource, output } = project.terraform;
  const { nics, env } = seedOf(project, 'controller-0');
  expect(resource.libvirt_network).toBeUndefined();
  expect(nics.primary).toMatchObject({
    addresses: ['192.168.1.102/24', 'fd00:1::66/64'],
    routes: [{ via: '192.168.1.254' }, { via: 'fd00:1::1' }],
    nameservers: { addresses: ['192.168.1.254'] },
  });
  expect([...output.dev_dns_records.value, ...output['dev_controller-0_dns_records'].value]).toEqual([
    'api.dev.example.test. IN A 192.168.1.100',
    '*.apps.dev.example.test. IN A 192.168.1.101',
    'controller-0.dev.example.test. IN A 192.168.1.102',
    'controller-0.dev.example.test. IN AAAA fd00:1::66',
  ]);
  const id = project.record.defaults['network.routerId'];
  expect(env.VRRP_INSTANCES).toBe(`(api:192.168.1.100:${id} ingress:192.168.1.101:${id + 1})`);
});

test('the ingress and a bastion can be added without a change to the network or a guard', () => {
  const shared = (description: Description) => {
    const { resource } = synthesized('libvirt', { workerPools: { w: {} }, ...description }).terraform;
    return [resource.libvirt_network, resource.terraform_data.dev__cluster_guard, resource.libvirt_domain['dev_w-0_domain']];
  };
  expect(shared({ ingress: true, libvirt: { bastion: { bridge: 'br0', address: '192.168.1.50/24' } } })).toEqual(shared({}));
});

test('controllers are spread over the hosts, a pin wins, and a new host moves nothing', () => {
  const project = synthesized('libvirt');
  const synth = (libvirt: LibvirtPlatformProps, count: number) => {
    project.synth({ controllers: { count: 3 }, workerPools: { w: { count } }, libvirt: { network: LAN, ...libvirt } });
    const { resource, provider } = project.terraform;
    const hostOf = ({ provider: own }: any) => new URL(provider.libvirt.find(({ alias }) => own === `libvirt.${alias}`).uri).hostname;
    for (const [id, domain] of Object.entries(resource.libvirt_domain)) {
      expect(hostOf(resource.libvirt_volume[id.replace('domain', 'root')]))
        .toBe(hostOf(domain));
    }
    return Object.values(resource.libvirt_domain).map(hostOf).join('');
  };
  expect(synth({ hosts: { a, b }, nodes: { 'controller-1': { host: 'a' } } }, 2)).toBe('baaba');
  expect(synth({ hosts: { c, a, b } }, 3)).toBe('baabac');
  expect(synth({ hosts: { c, a, b }, pools: { w: { host: 'b' } } }, 3)).toBe('baabbb');
});

test.each<[LibvirtPlatformProps, string, Description?]>([
  [{ network: { mode: 'bridge' } }, 'has 3 faults'],
  [{ network: { ...LAN, range: { first: '192.168.1.1', last: '192.168.1.9' } } }, 'it holds the gateway, 192.168.1.1'],
  [{ network: { ...LAN, range: { first: '192.168.2.9', last: '192.168.2.19' } } }, 'give addresses from 192.168.1.1 to 192.168.1.254'],
  [{ network: { ...LAN, range: { first: '192.168.1.9', last: '192.168.1.11' } } }, 'Raise platform.network.range.last', { controllers: { count: 3 } }],
  [{ network: { ...LAN, existing: 'default' } }, 'existing is set too'],
  [{ network: LAN }, 'network.ipv6Cidr: is required for a dual-stack cluster', DUAL_STACK],
  [{ network: { gateway: '10.0.0.1' } }, 'is for a network that the cluster does not create'],
  [{ network: { cidr: '10.0.0.0/16' } }, 'use a prefix from /20 to /28'],
  [{ hosts: { a, b } }, 'network.mode: got "nat"; such a network ends at its host'],
  [{ hosts: { a, b }, network: { mode: 'route' } }, 'such a network ends at its host'],
  [{ hosts: { a, b: a }, network: LAN }, 'the host "a" has it too'],
  [{ hosts: { a }, uri: b.uri }, 'hosts is set too'],
  [{ hosts: { alpha: a }, pools: { controllers: { host: 'alfa' } } }, 'platform.pools.controllers.host: got "alfa"; did you mean "alpha"?'],
  [{ uri: 'qemu+ssh://-oProxyCommand=x/system' }, 'give a QEMU connection'],
  [{ network: LAN, bastion: { bridge: 'br0', address: '192.168.1.50/24' } }, 'is for a network that the cluster creates'],
  [{ bastion: { bridge: 'br0', address: '192.168.1.50' } }, 'give a host\'s address with its prefix'],
  [{ bastion: { bridge: 'br0', address: '192.168.1.50/24', image: { os: 'flatcar' } } }, 'the bastion needs cloud-init'],
  [{}, 'controller-1 cannot share the API\'s address with controller-0',
    { controllers: { count: 2, overrides: { 'controller-1': { image: { os: 'flatcar' } } } } }],
])('refuses %j: %s', (libvirt, message, description = {}) => {
  expect(faultsOf('libvirt', { ...description, libvirt })).toContain(message);
});

test.each<[LibvirtNetworkOptions, string]>([
  [{ routerId: 9 }, 'it overlaps 192.168.1.100 to 192.168.1.119 of the cluster "main/dev"'],
  [{ routerId: 2, range: { first: '192.168.1.120', last: '192.168.1.129' } }, 'its VRRP ids, 2 and the next, meet 1 and the next of the cluster "main/dev"'],
  [{ routerId: 3, range: { first: '192.168.1.120', last: '192.168.1.129' } }, 'no fault'],
])('a second cluster on the LAN, from another host, with %j: %s', (network, message) => {
  expect(faultsOf('libvirt', { libvirt: { network: { ...LAN, routerId: 1 } } },
    (_, app) => app.addCluster({ identity: Identity.forTesting(), libvirt: { ...a, network: { ...LAN, ...network } } }, 'second'))).toContain(message);
});
