import { drainStep, isOff, uncordonStep } from './drain';
import { DescribedVm } from '../../description/cluster';
import { controlPlaneOf, DrainOptions, EtcdMember, STEP_SECONDS } from '../kube/control-plane';
import { oldDiskWarning, shutOutStep } from '../kube/removed-nodes';
import { nodeFaults, untilHealthy } from '../observe/health';
import { approveForVm, PlanOptions } from '../plan/gate';
import { ClientError, orError } from '../session/errors';
import { formerVm } from '../session/former-vm';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Plan, runSteps, Step } from '../session/steps';

/** These operations repair clusters, so a lock that no controller can give must not stop them. */
export const REPAIR = { isLockOptional: true };

export type NodeOperation = 'restart' | 'replace' | 'remove';

/** A node that is no longer described, if Kubernetes or etcd still has it. */
async function formerNode(session: Session, name: string): Promise<DescribedVm | undefined> {
  const controlPlane = controlPlaneOf(session);
  const isMember = (await controlPlane.members()).some(member => member.name === name);
  if (!isMember && !await controlPlane.node(name)) return undefined;
  return formerVm(session.description, name, isMember ? 'controller' : 'worker');
}

/** The VM that the operation would act on. Throws if there is none, or if the operation is not for it. */
export async function targetOf(session: Session, operation: NodeOperation, name: string): Promise<DescribedVm> {
  if (operation === 'restart') {
    session.requireMachines(`A machine that stops is replaced, so use "${session.commandLine('node replace NODE')}".`);
  }
  if (operation !== 'remove') return session.vm(name);
  session.requireMachines(
    'Give the Machine the annotation cluster.x-k8s.io/delete-machine, and lower its pool\'s count.');
  const described = await orError(session.vm(name));
  const vm = described instanceof ClientError ? await formerNode(session, name) : described;
  if (!vm) throw described;
  if (vm.role === 'bastion') throw new ClientError('To remove the bastion, take it out of the description', 'usage');
  return vm;
}

function quorumOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

/** Throws if etcd would have no quorum while this controller is down, or once it has left. */
export function checkQuorum(members: EtcdMember[], name: string, isLeaving: boolean): void {
  const voters = members.filter(member => member.isVoter);
  const others = voters.filter(member => member.name !== name);
  const down = others.filter(member => !member.isHealthy).map(member => member.name);
  if (others.length === voters.length) return;
  if (isLeaving && others.length === 0) {
    throw new ClientError(`${name} holds the only copy of the cluster's data. Add controllers first, `
      + 'or take a snapshot of etcd, wipe the controller yourself and restore');
  }
  // With one or two voters a restart always pauses etcd, so it is refused only if another member is down.
  const needed = quorumOf(isLeaving ? others.length : voters.length);
  if (down.length > 0 && others.length - down.length < needed) {
    throw new ClientError(`etcd would lose its quorum without ${name}, because ${down.join(', ')} is down. `
      + 'Bring that back, or remove it first');
  }
}

/** Throws if the cluster could not do without this controller's etcd member, or without its API server. */
export async function checkDispensable(session: Session, { name }: DescribedVm, isLeaving: boolean): Promise<void> {
  const members = await controlPlaneOf(session).avoiding(name).members();
  checkQuorum(members, name, isLeaving);
  const others = (await session.controllers())
    .filter(other => other.name !== name && members.some(member => member.name === other.name));
  const serverFaults = await mapFew(others, async other => {
    const fault = (await nodeFaults(session, other)).find(line => line.startsWith('kube-apiserver:'));
    return fault && `${other.name}: ${fault}`;
  });
  if (others.length > 0 && serverFaults.every(Boolean)) {
    throw new ClientError(`No API server would be left without ${name}. Repair another one first. `
      + serverFaults.join('; '));
  }
}

/** The step that has drained nodes restarted, and waits until they are healthy again. */
export function restartStep(
  session: Session, vms: readonly DescribedVm[], options: DrainOptions, restart: () => Promise<void>,
): Step {
  const run = async (): Promise<void> => {
    const controlPlane = controlPlaneOf(session).avoiding(vms[0].name);
    const before = await controlPlane.nodes();
    await restart();
    await mapFew(vms, vm => untilHealthy(vm.name, options.timeoutSeconds ?? STEP_SECONDS, async () => {
      const faults = await nodeFaults(session, vm);
      if (faults.length > 0) return faults;
      const bootId = before.find(({ name }) => name === vm.name)?.bootId;
      return (await controlPlane.node(vm.name))?.bootId === bootId ? ['it has not gone down yet'] : [];
    }));
  };
  return { title: `Restarting ${vms.map(({ name }) => name).join(', ')}`, run };
}

/** The steps that drain a node, restart it and wait for it. Throws if the cluster cannot do without it. */
export async function restartSteps(session: Session, vm: DescribedVm, options: DrainOptions): Promise<Step[]> {
  const restart = (): Promise<void> => session.requireMachines().restart([vm], 'deployed');
  if (vm.role === 'bastion') return [{ title: `Restarting ${vm.name}`, run: restart }];
  // The cluster does without a VM that is off already, and may have no API until it is back.
  if (await isOff(session, vm.name)) {
    const seconds = options.timeoutSeconds ?? STEP_SECONDS;
    const run = (): Promise<void> =>
      restart().then(() => untilHealthy(vm.name, seconds, () => nodeFaults(session, vm)));
    return [{ title: `Starting ${vm.name}, whose VM is not running`, run }, uncordonStep(session, vm.name, options)];
  }
  if (vm.role === 'controller') await checkDispensable(session, vm, false);
  return [
    drainStep(session, vm.name, options),
    restartStep(session, [vm], options, restart),
    uncordonStep(session, vm.name, options),
  ];
}

export async function restartNode(session: Session, name: string, options: DrainOptions & PlanOptions): Promise<void> {
  const vm = await targetOf(session, 'restart', name);
  const plan = (): Promise<Plan> =>
    approveForVm(vm, 'restart', options, async () => ({ steps: await restartSteps(session, vm, options) }));
  await runSteps(session, `node restart ${vm.name}`, plan, REPAIR);
}

function leaveEtcdStep(session: Session, { name }: DescribedVm): Step {
  const controlPlane = controlPlaneOf(session).avoiding(name);
  return {
    title: `Removing ${name} from etcd`,
    isNeeded: async () => (await controlPlane.members()).some(member => member.name === name),
    async run() {
      // The quorum is checked again, because the drain can have taken minutes.
      checkQuorum(await controlPlane.members(), name, true);
      // etcd refuses for some seconds after any member has started.
      await until('etcd to remove the member', 60, async () => {
        const own = (await controlPlane.members()).filter(member => member.name === name);
        for (const { id } of own) await controlPlane.call('operate.sh', ['remove_member', id, name]);
        return true;
      });
    },
  };
}

/** The steps that take a drained node out of etcd and Kubernetes, and end its VM. */
export function leaveSteps(session: Session, vm: DescribedVm, endVm: Step): Step[] {
  const controlPlane = controlPlaneOf(session).avoiding(vm.name);
  // The Node is deleted even if the VM cannot be ended, as when its host is dead.
  let vmOutcome: unknown;
  const deleteNode = async (): Promise<void> => {
    const deletion = ['delete', 'node', vm.name, '--ignore-not-found'];
    await until('the API to delete the Node', 120, () => controlPlane.kubectl(deletion));
    if (!(vmOutcome instanceof ClientError)) return;
    throw new ClientError(`${vm.name} has left the cluster, but its VM could not be removed: ${vmOutcome.message}. `
      + 'Fix that, and run this again', vmOutcome.kind);
  };
  return [
    ...vm.role === 'controller' ? [leaveEtcdStep(session, vm)] : [],
    { title: endVm.title, run: async () => vmOutcome = await orError(endVm.run()) },
    // This comes last, because a kubelet that still ran would register the Node again.
    { title: `Deleting the Node ${vm.name}`, run: deleteNode },
  ];
}

/** The same for a node that is not to come back. No policy can keep out a controller's disk, which has the CAs. */
export function leaveForGoodSteps(session: Session, vm: DescribedVm, endVm: Step): Step[] {
  const run = async (): Promise<void> => {
    await endVm.run();
    session.report(vm.role === 'controller' ? oldDiskWarning(session, [vm.name])
      : `Until a rotation, the old root disk of ${vm.name} can still read what every node may, such as the Services.`);
  };
  return [shutOutStep(session, vm.name), ...leaveSteps(session, vm, { ...endVm, run })];
}
