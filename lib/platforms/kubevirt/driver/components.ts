/* What serves the cluster from pods beside its VMs: the cloud provider, the CSI driver and the autoscaler. */

import { componentOf } from './kinds';
import { COMPONENT_LABEL, INFRA_ID_LABEL } from '../../../description/labels';
import { Kubectl } from '../../../operations/kube/client';
import { describeFault, isBackingOff, shortfallOf, Workload } from '../../../operations/kube/workloads';
import { Components } from '../../../operations/session/driver';
import { orElse } from '../../../operations/session/errors';
import { ClusterAccess } from '../../../operations/session/infra-plan';
import { mapFew } from '../../../operations/session/process';
import { CSI_NODE_PLUGIN } from '../description';

function faultsOf(kubectl: Kubectl, workloads: Workload[]): Promise<string[]> {
  return mapFew(workloads.filter(shortfallOf), workload => describeFault(kubectl, workload));
}

export class InfraComponents implements Components {
  private readonly selector: string;
  private hastened?: Promise<unknown>;

  /** @param sides the namespaces that can have such pods */
  constructor(private readonly sides: readonly Kubectl[], infraId: string) {
    this.selector = `--selector=${INFRA_ID_LABEL}=${infraId},${COMPONENT_LABEL}`;
  }

  async faults(access: ClusterAccess): Promise<string[]> {
    const cluster = new Kubectl((args, options) => access.kubectl(args, options));
    const { name, namespace } = CSI_NODE_PLUGIN;
    return (await mapFew(this.sides, async side => {
      const deployments = await side.list<Workload>('deployments', this.selector);
      const plugin = deployments.some(one => componentOf(one) === 'csi')
        && await cluster.inNamespace(namespace).get<Workload>('daemonset', name);
      const beside = (await faultsOf(side, deployments)).map(fault => `the infra cluster's ${fault}`);
      return [...beside, ...plugin ? await faultsOf(cluster, [plugin]) : []];
    })).flat();
  }

  /** Only once, so that a pod which fails for another reason keeps its log. A user who may not do it just waits. */
  async hasten(): Promise<void> {
    await (this.hastened ??= orElse(mapFew(this.sides, async side => {
      const pods = (await side.list<Workload>('pods', this.selector)).filter(isBackingOff);
      for (const pod of pods) await side.deleteObject(pod, '--wait=false');
    }), undefined));
  }
}
