import { AddressPlan } from './address-plan';
import { DomainInput, LibvirtInput } from './input';
import { Field } from '../../cluster/input/faults';
import { Layers } from '../../cluster/layers';
import { NodeSpec } from '../../cluster/pools';
import { ClusterIdentity } from '../../identity/cluster-identity';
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

function resolveHosts(input: LibvirtInput, plan: AddressPlan, field: Field): Host[] {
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

/** A cluster's hosts, and which runs each node. A placement is recorded, so that a new host moves nothing. */
export class Hosts {
  readonly all: Host[];
  /** The nodes of each host. */
  private readonly loads: Map<Host, NodeSpec[]>;
  private readonly placed: Map<string, Host> = new Map();

  constructor(input: LibvirtInput, plan: AddressPlan, private readonly layers: Layers<DomainInput>, private readonly identity: ClusterIdentity, field: Field) {
    this.all = resolveHosts(input, plan, field);
    this.loads = new Map(this.all.map(host => [host, []]));
  }

  check(node: NodeSpec): void {
    const { host } = this.layers.of(node);
    const names = this.all.flatMap(({ name }) => name ?? []);
    if (host !== undefined && !names.includes(host)) {
      this.layers.origin(node, 'host').refuse(host, names.length > 0 ? suggest(host, names) : 'that names one of platform.hosts, which is not set');
    }
  }

  /** Those that have a host already come first, so that they count when the others get theirs. */
  place(nodes: NodeSpec[]): void {
    const settled = (node: NodeSpec): Host | undefined => {
      const name = this.layers.of(node).host ?? this.identity.placementOf(node.name);
      return this.all.find(host => host.name === name);
    };
    for (const node of [...nodes.filter(settled), ...nodes.filter(other => !settled(other))]) {
      const host = settled(node) ?? this.leastLoaded(node);
      this.placed.set(node.name, host);
      this.loads.get(host)!.push(node);
      if (host.name) this.identity.place(node.name, host.name);
    }
  }

  /** The bastion is on the only one. */
  of(vm: string): Host {
    return this.placed.get(vm) ?? this.all[0];
  }

  /** By the nodes of its own pool first. */
  private leastLoaded({ pool }: NodeSpec): Host {
    const ranked = [...this.loads].map(([host, nodes]) => ({ host, alike: nodes.filter(node => node.pool === pool).length, all: nodes.length }));
    return ranked.sort((a, b) => a.alike - b.alike || a.all - b.all)[0].host;
  }
}
