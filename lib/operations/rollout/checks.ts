/* What must hold before a turn: that the cluster can do without its nodes, and that no earlier turn has broken one. */

import { drainedAmong, offVms, releaseNodes } from './drain';
import { brokenAmong, shortList, usualGoal, waitStep } from './goals';
import { except, isInPlace, takesDown, Turn, Vms } from './turns';
import { DescribedVm } from '../../description/cluster';
import { controlPlaneOf, DrainOptions, EtcdMember, KubeNode } from '../kube/control-plane';
import { controllerFaults, faultsOfNodes, nodeFaults } from '../observe/health';
import { ClientError, orElse } from '../session/errors';
import { mapFew } from '../session/process';
import { Session } from '../session/session';

/** How long a turn waits for other nodes to be healthy, as after the turn before it. */
const OTHERS_SECONDS = 120;

export interface CheckOptions extends DrainOptions {
  /** The user has named the node, so this is no change that an earlier run may have tried on another. */
  readonly isRepair?: boolean;
}

export function briefly({ timeoutSeconds = OTHERS_SECONDS }: DrainOptions): DrainOptions {
  return { timeoutSeconds: Math.min(timeoutSeconds, OTHERS_SECONDS) };
}

export function quorumOf(voters: number): number {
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
  if (isLeaving && others.length === 0 && members.some(member => member.name === name)) {
    throw new ClientError(`No controller that is described would be left in etcd without ${name}, and the command `
      + 'reaches the cluster only through those. Describe another one first');
  }
  const serverFaults = await mapFew(others, async other => {
    const fault = (await nodeFaults(session, other)).find(line => line.startsWith('kube-apiserver:'));
    return fault && `${other.name}: ${fault}`;
  });
  if (others.length > 0 && serverFaults.every(Boolean)) {
    throw new ClientError(`No API server would be left without ${name}. Repair another one first. `
      + serverFaults.join('; '));
  }
}

/** A controller whose own API server is down can be mended whatever the others do, if its etcd is left running. */
async function otherControllersFaults(session: Session, { vms: [vm], change }: Turn): Promise<string[]> {
  const faults = await controllerFaults(session, vm.name);
  const own = faults.length > 0 ? await nodeFaults(session, vm) : [];
  const isDown = (part: string): boolean => own.some(fault => fault.startsWith(`${part}:`));
  return isDown('kube-apiserver') && (isDown('etcd') || change.sparesEtcd?.(vm)) ? [] : faults;
}

/**
 * Why the pool cannot have these nodes down too. It first gives back those that an earlier command has left drained.
 * A described node with no Node has yet to join, so its pool has lost nothing.
 */
async function poolFaults(session: Session, vms: Vms, nodes: KubeNode[]): Promise<string[]> {
  const [{ pool, role, maxUnavailable = 1 }] = vms;
  // A sync inside a deploy is not told of the nodes that are about to be replaced, and they count too.
  const members = session.assets.description.vms.filter(vm => vm.pool === pool);
  const [drained, off] = [drainedAmong(members, nodes), await offVms(session)];
  const unready = new Set(nodes.filter(node => !node.isReady || off.includes(node.name)).map(({ name }) => name));
  const added = except(vms, drained).filter(({ name }) => !unready.has(name));
  // Losing a node that is down or broken costs nothing.
  if (added.length === 0 || (await brokenAmong(session, vms)).length === vms.length) return [];
  const released = await releaseNodes(session, except(drained, vms));
  const down = members.filter(vm => unready.has(vm.name) || (drained.includes(vm) && !released.includes(vm)));
  if (role === 'controller' || down.length + added.length <= maxUnavailable) return [];
  return [`the pool ${pool} may have ${maxUnavailable} of its nodes down, and ${shortList(down)} is down already. `
    + 'Bring that back, remove it, or raise maxUnavailable'];
}

/** A node that is drained and not healthy may be the one on which this very change has failed. */
async function suspectFaults(session: Session, vms: Vms, nodes: KubeNode[]): Promise<string[]> {
  // The cure for a worker comes after the controllers' turns, so it must not hold them up.
  const earlier = session.description.vms.filter(({ role }) => role === 'controller' || role === vms[0].role);
  const faults = await faultsOfNodes(session, except(drainedAmong(earlier, nodes), vms));
  if (faults.length === 0 || (await brokenAmong(session, vms)).length === vms.length) return [];
  return [`a node that an earlier command has left drained is not healthy (${faults.join('; ')}). `
    + `Revert the edit that broke it, or run "${session.commandLine('node replace NODE')}"`];
}

/** Waits for a short while until the turn may begin, and throws if it may not. */
export async function checkTurn(session: Session, turn: Turn, options: CheckOptions): Promise<void> {
  const { vms, change, change: { impact } } = turn;
  const controlPlane = controlPlaneOf(session).avoiding(vms[0].name);
  const isController = vms[0].role === 'controller';
  if (isController && !isInPlace(change)) await checkDispensable(session, vms[0], impact !== 'reboot');
  if (impact === 'remove') return;
  // Only a change in place follows one that may have restarted the API, so no other waits for it.
  if (!isInPlace(change)) await controlPlane.nodes();
  const faults = async (): Promise<string[]> => {
    // A change that needs no drain may be what brings the API back.
    const nodes = await (takesDown(change) ? controlPlane.nodes() : orElse(controlPlane.nodes(), []));
    return [
      ...isController && ['restart', 'drain'].includes(impact) ? await otherControllersFaults(session, turn) : [],
      ...options.isRepair ? [] : await suspectFaults(session, vms, nodes),
      ...takesDown(change) ? await poolFaults(session, vms, nodes) : [],
    ];
  };
  await waitStep(usualGoal(session, `the cluster to do without ${shortList(vms)}`, faults), briefly(options)).run();
}
