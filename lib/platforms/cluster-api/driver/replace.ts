/* Has Cluster API replace one machine. No single way of asking works for all of them. */

import { CONTROL_PLANE, poolOf } from './rollout';
import { DescribedVm } from '../../../description/cluster';
import { Kubectl, KubeObject } from '../../../operations/kube/client';
import { ClientError } from '../../../operations/session/errors';
import { MACHINE } from '../../kubevirt/driver/kinds';

interface Machine extends KubeObject {
  spec: { infrastructureRef: { name: string } };
  status?: { nodeRef?: object };
}

function listMachines(management: Kubectl, infraId: string): Promise<Machine[]> {
  return management.list<Machine>(MACHINE, `--selector=cluster.x-k8s.io/cluster-name=${infraId}`);
}

/** The KubeVirt provider names a VM after its KubevirtMachine. */
function machineOf(vm: DescribedVm, machines: Machine[]): Machine | undefined {
  return machines.find(({ spec }) => spec.infrastructureRef.name === vm.vmName);
}

export async function hasMachine(management: Kubectl, infraId: string, vm: DescribedVm): Promise<boolean> {
  return Boolean(machineOf(vm, await listMachines(management, infraId)));
}

export async function replaceMachine(management: Kubectl, infraId: string, vm: DescribedVm): Promise<string> {
  const machines = await listMachines(management, infraId);
  const machine = machineOf(vm, machines);
  if (!machine) throw new ClientError(`No Machine has the VM ${vm.vmName}`);
  const { metadata: { name, creationTimestamp }, status } = machine;
  const pool = `${infraId}-${vm.pool}`;

  // The only controller is never remediated once it has the cluster's data. A rollout makes its successor first.
  if (vm.role === 'controller' && status?.nodeRef && machines.filter(one => poolOf(one) === vm.pool).length === 1) {
    const after = new Date(Date.parse(creationTimestamp!) + 1000).toISOString();
    return management.patch(CONTROL_PLANE, pool, { spec: { rollout: { after } } });
  }
  // Only a health check acts on this. Unlike a deletion, it lets Cluster API refuse where etcd would lose its quorum.
  if (await management.get('machinehealthchecks.cluster.x-k8s.io', pool)) {
    return management.run(['annotate', '--overwrite', MACHINE, name, 'cluster.x-k8s.io/remediate-machine=']);
  }
  if (vm.role === 'worker') return management.delete(MACHINE, name, '--wait=false');
  throw new ClientError('Only a health check replaces a controller with regard for etcd\'s quorum. '
    + 'Turn healthCheck on for the controllers, and deploy first');
}
