import { carryOverSteps, saveAndWipeSteps } from './carry-over';
import { drainStep, drainTogetherStep } from './drain';
import { checkDispensable, leaveSteps } from './nodes';
import { awaitNodesStep, namesOf } from './waits';
import { DescribedVm } from '../../description/cluster';
import { DrainOptions } from '../kube/control-plane';
import { oldDiskWarning } from '../kube/removed-nodes';
import { Session } from '../session/session';
import { Plan, Step } from '../session/steps';

export async function isOnlyController(session: Session, { role }: DescribedVm): Promise<boolean> {
  return role === 'controller' && (await session.controllers()).length === 1;
}

export function wipeStep(session: Session, vm: DescribedVm): Step {
  return {
    title: `Deleting the VM and the root disk of ${vm.name}`,
    async run() {
      await session.requireMachines().wipe(vm);
      session.ssh.formerUsers.delete(vm.name);
      if (vm.role !== 'bastion') session.report(oldDiskWarning(session, [vm.name]));
    },
  };
}

export function prepareSteps(session: Session, vms: readonly DescribedVm[]): Step[] {
  const title = `Making sure that the platform has the image of ${namesOf(vms)}`;
  const { machines } = session.driver;
  return machines?.prepare && vms.length > 0 ? [{ title, run: () => machines.prepare!(vms) }] : [];
}

/**
 * The steps that give nodes new root disks, and wait until they are healthy. A controller must come alone.
 * Throws if the cluster cannot do without it.
 */
export async function replaceSteps(
  session: Session, vms: readonly DescribedVm[], options: DrainOptions,
): Promise<Plan> {
  const wipe = (vm: DescribedVm): Step => wipeStep(session, vm);
  const create: Step = { title: `Creating ${namesOf(vms)} again`, run: () => session.requireMachines().create(vms) };
  const healthy = awaitNodesStep(session, vms, 'healthy', options);
  const [first] = vms;
  if (first.role === 'bastion') return [wipe(first), create];
  if (await isOnlyController(session, first)) {
    return [
      drainStep(session, first.name, options),
      ...saveAndWipeSteps(session, wipe(first)),
      create,
      ...carryOverSteps(session, first, options),
      healthy,
    ];
  }
  if (first.role === 'controller') await checkDispensable(session, first, true);
  const leaving = vms.flatMap(vm => leaveSteps(session, vm, wipe(vm)));
  return [drainTogetherStep(session, vms, options), ...leaving, create, healthy];
}
