import { Applier } from './apply';
import { readCharts } from './chart';
import { KubeVirtMachines } from './deploy/machines';
import { withDeployedDisks } from './disks';
import { InfraClusterDriver, withState } from './infra-cluster';
import { CLAIM, DATA_VOLUME } from './kinds';
import { INFRA_ID_LABEL } from '../../../description/labels';
import { LiveVm } from '../../../operations/session/driver';
import { ClusterAccess, DataLoss, InfraPlan } from '../../../operations/session/infra-plan';

/** The plain KubeVirt platform, where synth writes each VM. */
export class KubeVirtDriver extends InfraClusterDriver {
  readonly machines: KubeVirtMachines = new KubeVirtMachines(this.context, this.kubectl,
    () => this.targetOf(this.kubectl, readCharts(this.context, this.platform).infra));

  async vms(): Promise<LiveVm[]> {
    const objects = await this.vmObjects();
    return this.description.vms.map(vm => withState(vm, objects.find(({ metadata }) => metadata.name === vm.vmName)));
  }

  plan(): Promise<InfraPlan> {
    return this.machines.plan();
  }

  finish(allowed: readonly DataLoss[], cluster: ClusterAccess): Promise<void> {
    return this.machines.finish(allowed, cluster);
  }

  /** A disk that `deploy` has grown keeps its DataVolume. CDI refuses any other disk that differs. */
  async apply(): Promise<string> {
    const { kubectl, description: { infraId } } = this;
    const { infra: objects } = readCharts(this.context, this.platform);
    const disks = await kubectl.list(`${DATA_VOLUME},${CLAIM}`, `--selector=${INFRA_ID_LABEL}=${infraId}`);
    return new Applier(kubectl, infraId).apply(withDeployedDisks(objects, disks, disk => disk.isAsDescribed));
  }
}
