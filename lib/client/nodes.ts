import { ControlPlane, DrainOptions, EtcdMember, STEP_SECONDS } from './control-plane';
import { ClientError, orError } from './errors';
import { until } from './process';
import { Session } from './session';
import { DescribedVm } from '../description/cluster';

function quorumOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

/** Throws if etcd would have no quorum while this controller is down, or once it has left. */
export function checkQuorum(members: EtcdMember[], name: string, isLeaving: boolean): void {
  const voters = members.filter(member => member.isVoter);
  const others = voters.filter(member => member.name !== name);
  const down = others.filter(member => !member.isHealthy);
  if (others.length === voters.length) return;
  if (isLeaving && others.length === 0) {
    throw new ClientError(`${name} holds the only copy of the cluster's data. Add controllers first, or take "virt-cluster etcd snapshot", wipe it yourself and restore`);
  }
  // With one or two voters a restart is a pause whatever one does.
  if (down.length > 0 && others.length - down.length < quorumOf(isLeaving ? others.length : voters.length)) {
    throw new ClientError(`etcd would lose its quorum without ${name}, because ${down.map(member => member.name).join(', ')} is down. Bring that back, or remove it first`);
  }
}

export async function restartNode(session: Session, name: string, options: DrainOptions): Promise<void> {
  session.refuseIfManaged('A machine that stops is replaced, so use "virt-cluster node replace".');
  const { timeoutSeconds = STEP_SECONDS } = options;
  const vm = await session.vm(name);
  if (vm.role === 'bastion') return session.driver.restart(vm);
  const controlPlane = new ControlPlane(session, vm.name);
  const node = await controlPlane.node(vm.name);
  if (vm.role === 'controller') checkQuorum(await controlPlane.members(), vm.name, false);
  if (node) await controlPlane.drain(node, options);

  session.report(`Restarting ${vm.name}`);
  await session.driver.restart(vm);
  await until(`${vm.name} to be Ready again`, timeoutSeconds, async () => {
    const now = await controlPlane.node(vm.name);
    return now?.isReady && now.bootId !== node?.bootId;
  });
  if (vm.role === 'controller') {
    await until(`the etcd of ${vm.name}`, timeoutSeconds, async () => (await controlPlane.members()).some(member => member.name === vm.name && member.isHealthy));
  }
  return controlPlane.uncordon(vm.name);
}

/** Takes the node out of Kubernetes and etcd. Each step is skipped where an earlier try has done it. */
async function takeOut(session: Session, vm: DescribedVm, options: DrainOptions, endVm: () => Promise<string[]>): Promise<string[]> {
  const controlPlane = new ControlPlane(session, vm.name);
  const node = await controlPlane.node(vm.name);
  const isController = vm.role === 'controller';
  if (isController) checkQuorum(await controlPlane.members(), vm.name, true);
  if (node) await controlPlane.drain(node, options);
  if (isController) {
    // Again, because a drain can take minutes.
    const members = await controlPlane.members();
    checkQuorum(members, vm.name, true);
    for (const { id } of members.filter(member => member.name === vm.name)) {
      session.report(`Removing ${vm.name} from etcd`);
      // etcd refuses for some seconds after any member has started.
      await until('etcd to remove the member', 60, async () => !(await controlPlane.members()).some(member => member.id === id)
        || Boolean(await controlPlane.operate(['remove-member', id, vm.name])));
    }
  }
  session.report(`Ending the VM of ${vm.name}`);
  const steps = await orError(endVm());
  // Only now, or its kubelet would register it again.
  await until('the API to delete the Node', 120, () => controlPlane.kubectl(['delete', 'node', vm.name, '--ignore-not-found']));
  if (steps instanceof ClientError) throw new ClientError(`${vm.name} has left the cluster, but its VM could not be ended: ${steps.message}. Run this again once it can`, steps.kind);
  return steps;
}

export async function replaceNode(session: Session, name: string, options: DrainOptions): Promise<string[]> {
  const vm = await session.vm(name);
  // Cluster API drains its machines and sees to etcd itself.
  if (session.isManaged || vm.role === 'bastion') return session.driver.wipe(vm);
  return takeOut(session, vm, options, () => session.driver.wipe(vm));
}

/** One that has already left the description, where the cluster or the platform still has it. */
async function formerNode(session: Session, name: string): Promise<DescribedVm | undefined> {
  const controlPlane = new ControlPlane(session);
  const isMember = (await controlPlane.members()).some(member => member.name === name);
  if (!isMember && !await controlPlane.node(name)) return undefined;
  const { infraId, vms: [model] } = session.description;
  return { ...model, name, vmName: `${infraId}-${name}`, role: isMember ? 'controller' : 'worker', pool: undefined, host: undefined, dataDisks: [] };
}

function editFor({ description }: Session, { name, pool, role }: DescribedVm): string[] {
  if (!pool) return [];
  const names = description.vms.filter(vm => vm.pool === pool && vm.name !== name).map(vm => `'${vm.name}'`);
  return [`# In ${role === 'controller' ? 'controllers' : `the pool ${pool}`}, replace count or names with:`, `names: [${names.join(', ')}]`];
}

export async function removeNode(session: Session, name: string, options: DrainOptions): Promise<string[]> {
  session.refuseIfManaged('Give the Machine the annotation cluster.x-k8s.io/delete-machine, and lower its pool\'s count.');
  const described = await orError(session.vm(name));
  const vm = described instanceof ClientError ? await formerNode(session, name) : described;
  if (!vm) throw described;
  if (vm.role === 'bastion') throw new ClientError('The bastion is no node. Take it out of the description', 'usage');
  return [...editFor(session, vm), ...await takeOut(session, vm, options, () => session.driver.retire(vm))];
}
