/* The guards of what holds for a whole cluster. Those of single VMs and disks are beside their resources. */

import { TerraformStack } from 'cdktf';
import { Construct } from 'constructs';
import { frozenBastion } from './bastion';
import { confirmWith, Guards } from './guards';
import { Host, idSuffixOf, subjectOf } from './hosts';
import { frozenNetwork } from './network';
import { LibvirtPlan } from './plan';
import { Module, Resource } from './terraform';
import { frozenSettings, remedyFor } from '../../../cluster/spec/frozen';
import { fingerprintOf } from '../../../identity/cluster-identity';

const NAMES_SCOPE = 'virt_cluster_names';

/** Returns the guard that the cluster's network and storage must depend on. */
export function guardCluster(guards: Guards, { cluster, input, addresses, clientEndpoint }: LibvirtPlan): Resource {
  const { spec, identity } = cluster;
  return guards.freeze('_cluster', {
    subject: `the cluster ${spec.name}`,
    frozen: {
      infraId: spec.infraId,
      identity: `CA ${fingerprintOf(identity)}`,
      ...frozenSettings(spec),
      ...frozenNetwork(addresses),
      apiEndpoint: `${spec.apiEndpoint.host ?? addresses.api}:${clientEndpoint.port}`,
      hosts: input.hosts ? 'by name' : 'one, at uri',
    },
    remedyFor,
  });
}

/** A guard of its own, because a guard that is already deployed never learns a further prop. */
export function guardBastion(guards: Guards, { cluster: { spec }, input }: LibvirtPlan): Resource {
  return guards.freeze('_bastion', {
    subject: `the cluster ${spec.name}`,
    frozen: { bastion: frozenBastion(input.bastion) },
    remedyFor: (_, address) => 'Every kubeconfig that was handed out would stop working. Set it back, or '
      + `${confirmWith(address)}, restart the bastion if it stays, and hand out new kubeconfigs.`,
  });
}

/** Returns the guard that the host's domains must depend on, or undefined if they are not on a bridge of the host. */
export function guardBridge(guards: Guards, host: Host): Resource | undefined {
  if (!host.bridge) return undefined;
  return guards.freeze(`_bridge${idSuffixOf(host)}`, {
    subject: subjectOf(host),
    frozen: { bridge: host.bridge },
    remedyFor: (_, address) => 'The nodes keep their addresses, so on another LAN they would be cut off. Set it back, '
      + `or if the bridge leads to the same LAN, ${confirmWith(address)}.`,
  });
}

/**
 * Refuses a plan in which one cluster of the stack takes the place of another. A cluster's own guards cannot, because
 * their ids hold its name. This guard's id holds the number of clusters, so adding or removing one starts a new guard.
 *
 * @param names those of all clusters in the stack so far
 */
export function guardNames(stack: TerraformStack, names: string[]): void {
  stack.node.tryRemoveChild(NAMES_SCOPE);
  const guards = new Guards(new Module(new Construct(stack, NAMES_SCOPE), NAMES_SCOPE, []));
  guards.freeze(`of_${names.length}`, {
    subject: names.length === 1 ? 'the cluster' : 'the clusters',
    frozen: { name: names.toSorted().join(', ') },
    remedyFor: (_, address) => 'Another name describes another cluster, so this plan would destroy the deployed one '
      + `with its disks. Set the name prop or the construct id back, or ${confirmWith(address)}.`,
  });
}
