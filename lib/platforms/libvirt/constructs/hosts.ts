import { AddressPlan } from './address-plan';
import { DomainInput, LibvirtInput } from './input';
import { Field } from '../../../cluster/input/faults';
import { Layers } from '../../../cluster/spec/layers';
import { NodeSpec, Pool } from '../../../cluster/spec/pools';
import { Allocations } from '../../../identity/format';
import { suggest } from '../../../util/suggest';
import { LibvirtHostDescription } from '../description';

/** The default `storageFolder`. AppArmor and SELinux let QEMU use the files below it. */
const POOLS_FOLDER = '/var/lib/libvirt/images';

/** A libvirt host, with the platform's defaults filled in. */
export type Host = LibvirtHostDescription;

type GivenHost = Partial<Host> & Pick<Host, 'uri'>;

/** What ends the ids of the resources that each host has one of. */
export function idSuffixOf({ name }: Host): string {
  return name ? `_${name}` : '';
}

/** How a guard's message names the host. */
export function subjectOf({ name }: Host): string {
  return name ? `the host ${name}` : 'the host';
}

function resolveHost(given: GivenHost, input: LibvirtInput, plan: AddressPlan, platformField: Field): Host {
  const { name, uri } = given;
  const field = name ? platformField.at('hosts').at(name) : platformField;
  const hasOwnStorage = Boolean(given.storagePool ?? given.storageFolder);
  const { storagePool, storageFolder } = hasOwnStorage ? given : input;
  if (storagePool && storageFolder) {
    field.at('storageFolder')
      .refuse(storageFolder, 'that is for a pool of the cluster\'s own, so leave it or storagePool out');
  }
  const isBridged = plan.mode === 'bridge' && !plan.input.existing;
  const bridge = isBridged ? given.bridge ?? plan.input.bridge : undefined;
  if (isBridged && !bridge) {
    platformField.at('network').at('bridge')
      .report('is required in the mode "bridge"; give the host\'s bridge, such as "br0"');
  }
  if (!isBridged && given.bridge) field.at('bridge').report('the network is not a bridge of the host; leave it out');
  const firstWithUri = Object.entries(input.hosts ?? {}).find(([, other]) => other.uri === uri)?.[0];
  if (firstWithUri !== name) {
    field.at('uri').refuse(uri, `the host "${firstWithUri}" has it too, so list each host once`);
  }
  const dataStoragePool = given.dataStoragePool ?? input.dataStoragePool;
  return { name, uri, bridge, storagePool, storageFolder: storageFolder ?? POOLS_FOLDER, dataStoragePool };
}

export function resolveHosts(input: LibvirtInput, plan: AddressPlan, field: Field): Host[] {
  const named: GivenHost[] = Object.entries(input.hosts ?? {}).map(([name, host]) => ({ ...host, name }));
  if (input.hosts && named.length === 0) field.at('hosts').report('is empty; give a host, or leave it out');
  if (input.hosts && input.uri) field.at('uri').refuse(input.uri, 'hosts is set too, so leave one of them out');
  if (named.length > 1 && plan.mode !== 'bridge') {
    const remedy = 'such a network ends at its host, so give several hosts a shared bridge, with the mode "bridge"';
    field.at('network').at('mode').refuse(plan.mode, remedy);
  }
  const hosts = named.length > 0 ? named : [{ uri: input.uri ?? 'qemu:///system' }];
  return hosts.map(given => resolveHost(given, input, plan, field));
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
