import { offVms } from './drain';
import { healthy, shortList } from './goals';
import { Change, Vms } from './turns';
import { DescribedVm } from '../../description/cluster';
import { controlPlaneOf } from '../kube/control-plane';
import { nodeFaults } from '../observe/health';
import { Session } from '../session/session';

/** The change that restarts the nodes' VMs, and starts one that is off. */
export function restarting(session: Session, nodes: Vms, settings: 'described' | 'deployed'): Change {
  const earlierBoots = new Map<string, string>();
  const restart = async (vms: Vms): Promise<void> => {
    // The API may be on a VM that is off.
    const off = await offVms(session);
    const running = vms.map(({ name }) => name).filter(name => !off.includes(name));
    const before = running.length > 0 ? await controlPlaneOf(session).avoiding(running[0]).nodes() : [];
    for (const { name, bootId } of before) if (running.includes(name)) earlierBoots.set(name, bootId);
    await session.requireMachines().restart(vms, settings);
  };
  const faultsOf = async (vm: DescribedVm): Promise<string[]> => {
    const faults = await nodeFaults(session, vm);
    if (faults.length > 0 || !earlierBoots.has(vm.name)) return faults;
    const node = await controlPlaneOf(session).avoiding(vm.name).node(vm.name);
    return node?.bootId === earlierBoots.get(vm.name) ? ['it has not gone down yet'] : [];
  };
  return {
    vms: nodes,
    impact: 'reboot',
    steps: vms => [{ title: `Restarting ${shortList(vms)}`, run: () => restart(vms) }],
    goal: vms => healthy(session, vms, faultsOf),
  };
}
