import { AddressPlan } from './address-plan';
import { DomainInput, LibvirtInput } from './input';
import { Field } from '../../cluster/input/faults';
import { Layers } from '../../cluster/layers';
import { NodeSpec, Pool } from '../../cluster/pools';
import { Allocations } from '../../identity/format';
import { suggest } from '../../util/suggest';

/** AppArmor and SELinux let QEMU use files below it. */
const POOLS_FOLDER = '/var/lib/libvirt/images';

export interface Host {
  /** Undefined for the one at `uri`. */
  readonly name?: string;
  readonly uri: string;
  readonly bridge?: string;
  /** One that exists. */
  readonly storagePool?: string;
  readonly storageFolder: string;
}

export function resolveHosts(input: LibvirtInput, plan: AddressPlan, field: Field): Host[] {
  const named = Object.entries(input.hosts ?? {});
  if (input.hosts && named.length === 0) field.at('hosts').report('is empty; give a host, or leave it out');
  if (input.hosts && input.uri) field.at('uri').refuse(input.uri, 'hosts is set too, so leave one of them out');
  if (named.length > 1 && plan.mode !== 'bridge') {
    field.at('network').at('mode').refuse(plan.mode, 'such a network ends at its host, so give several hosts a shared bridge, with the mode "bridge"');
  }
  const entries = named.length > 0 ? named : [[undefined, { uri: input.uri ?? 'qemu:///system' }] as const];
  return entries.map(([name, given]: readonly [string | undefined, Omit<Host, 'storageFolder'> & Partial<Host>]) => {
    const own = name ? field.at('hosts').at(name) : field;
    const { storagePool, storageFolder } = given.storagePool ?? given.storageFolder ? given : input;
    const isBridged = plan.mode === 'bridge' && !plan.input.existing;
    const bridge = isBridged ? given.bridge ?? plan.input.bridge : undefined;
    if (storagePool && storageFolder) own.at('storageFolder').refuse(storageFolder, 'that is for a pool of the cluster\'s own, so leave it or storagePool out');
    if (isBridged && !bridge) field.at('network').at('bridge').report('is required in the mode "bridge"; give the host\'s bridge, such as "br0"');
    if (!isBridged && given.bridge) own.at('bridge').report('the network is no bridge of the host; leave it out');
    const twin = named.find(([, other]) => other.uri === given.uri)?.[0];
    if (twin !== name) own.at('uri').refuse(given.uri, `the host "${twin}" has it too, so list each host once`);
    return { name, uri: given.uri, bridge, storagePool, storageFolder: storageFolder ?? POOLS_FOLDER };
  });
}

/** Reports a node that is pinned to a host which the cluster does not have. */
export function checkHostName(node: NodeSpec, hosts: Host[], layers: Layers<DomainInput>): void {
  const { host } = layers.of(node);
  const names = hosts.flatMap(({ name }) => name ?? []);
  if (host === undefined || names.includes(host)) return;
  const remedy = names.length > 0 ? suggest(host, names) : 'that names one of platform.hosts, which is not set';
  layers.origin(node, 'host').refuse(host, remedy);
}

interface EarlierNodes {
  readonly nodes: readonly { readonly host: Host }[];
  readonly allocations: Allocations;
}

/**
 * Returns the host of each node of the pools, by the node's name. A node stays where it is pinned or recorded, so that
 * a new host moves nothing. Any other goes to the host with the fewest nodes of its pool, then the fewest in all.
 */
export function placeNodes(
  pools: Pool[], hosts: Host[], layers: Layers<DomainInput>, earlier: EarlierNodes,
): Map<string, Host> {
  const recorded = new Map(Object.entries(earlier.allocations.placements ?? {}));
  const settledHost = (node: NodeSpec): Host | undefined => {
    const name = layers.of(node).host ?? recorded.get(node.name);
    return hosts.find(host => host.name === name);
  };
  const loads = hosts.map(host => ({ host, ofPool: 0, all: earlier.nodes.filter(node => node.host === host).length }));
  const placed = new Map<string, Host>();
  for (const { nodes } of pools) {
    loads.forEach(load => load.ofPool = 0);
    // The settled nodes come first, so that they count when the others get their hosts.
    for (const node of [...nodes.filter(settledHost), ...nodes.filter(other => !settledHost(other))]) {
      const settled = settledHost(node);
      const load = loads.find(({ host }) => host === settled)
        ?? loads.toSorted((a, b) => a.ofPool - b.ofPool || a.all - b.all)[0];
      load.ofPool++;
      load.all++;
      placed.set(node.name, load.host);
    }
  }
  return placed;
}
