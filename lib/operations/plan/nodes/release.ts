/* Compares the nodes' releases of Kubernetes with the described ones. */

import { KUBELET_SKEW } from '../../../cluster/upstream/versions';
import { DescribedVm } from '../../../description/cluster';
import { compareVersions, minorOf } from '../../../util/version';
import { KubeNode } from '../../kube/control-plane';
import { ClientError } from '../../session/errors';
import { Session } from '../../session/session';
import { Edit } from '../difference';

/** One node that an upgrade has yet to finish. */
export interface UpgradeStep {
  /** The node's name. */
  readonly node: string;
  /** The release that it runs. For a controller, that is the older of its kubelet's and its API server's. */
  readonly from: string;
  /** The release that is described. */
  readonly to: string;
}

/** A Node, with the version of its API server if it has one that answers. */
export interface RunningNode extends KubeNode {
  readonly serverVersion?: string;
}

/** Lists the nodes to upgrade, controllers first. Throws for what Kubernetes' rules on version skew forbid. */
export function planUpgrade(vms: readonly DescribedVm[], nodes: RunningNode[]): UpgradeStep[] {
  const server = vms.find(vm => vm.role === 'controller')!.kubernetesVersion!;
  const tooOld = nodes.find(node => minorOf(server) - minorOf(node.version) > KUBELET_SKEW);
  if (tooOld) {
    throw new ClientError(`${tooOld.name} runs ${tooOld.version}, too old for a control plane of ${server}. `
      + 'Upgrade it to the cluster\'s present release first');
  }
  return vms.flatMap(({ name, role, kubernetesVersion: to }) => {
    const node = nodes.find(other => other.name === name);
    if (!node || !to) return [];
    // A controller that joins gets the described kubelet, but the control plane that the cluster already runs.
    const [from, newest] = [node.version, node.serverVersion ?? node.version].sort(compareVersions);
    if (compareVersions(to, newest) < 0) {
      throw new ClientError(`${name} runs ${newest}, and Kubernetes cannot go back to ${to}. `
        + `Set kubernetesVersion to ${newest} or later`);
    }
    if (role === 'controller' && minorOf(to) - minorOf(from) > 1) {
      throw new ClientError(`${name} runs ${from}, and a control plane cannot skip to ${to}. `
        + `Set kubernetesVersion to a release of 1.${minorOf(from) + 1} first`);
    }
    const wasInterrupted = node.isDrainedByClient || node.isUpgrading;
    return from !== to || wasInterrupted ? [{ node: name, from, to }] : [];
  });
}

/** By node. A release that Kubernetes forbids is refused on every node that runs another. */
export function compareReleases({ description }: Session, nodes: RunningNode[]): Map<string, Edit[]> {
  const edit = { prop: 'kubernetesVersion', subject: 'release' };
  const roleOf = (name: string): string | undefined => description.vms.find(vm => vm.name === name)?.role;
  try {
    return new Map(planUpgrade(description.vms, nodes).map(({ node, from, to }) => {
      const ofController = roleOf(node) === 'controller' ? ['restart-etcd', 'restart-kube-apiserver'] as const : [];
      return [node, [{ ...edit, from, to, actions: ['drain', ...ofController, 'restart-kubelet'] }]];
    }));
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    const obstacle = `${error.message}.`;
    return new Map(nodes.map(({ name, version: from, serverVersion = from }) => {
      const to = description.vms.find(vm => vm.name === name)!.kubernetesVersion;
      return [name, from === to && serverVersion === to ? [] : [{ ...edit, from, to, actions: ['refuse'], obstacle }]];
    }));
  }
}
