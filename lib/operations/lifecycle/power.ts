/* Switches a whole cluster off and on. Nothing is drained, because there is nowhere for a pod to go. */

import { ClusterStatus, waitForCluster } from '../observe/status';
import { BOOT_SECONDS, healthy, waitStep } from '../rollout/goals';
import { LiveVm, Machines } from '../session/driver';
import { ClientError, orError } from '../session/errors';
import { ClusterLock } from '../session/lock';
import { mapFew } from '../session/process';
import { Session } from '../session/session';

/** A guest can take minutes to shut down, so far more are waited for at once than `mapFew` would. */
const STOPPED_AT_ONCE = 32;
/** systemd gives a process that ignores the signal 90 seconds, and may do so twice. */
const GRACE_SECONDS = 240;
/** How long containers get to end. KubeVirt cuts a VM's power after 30 seconds, unless the VM says otherwise. */
const CONTAINER_SECONDS = 20;
const SSH_SECONDS = 20;

/** How to stop a cluster. */
export interface StopOptions {
  /**
   * How long a guest may take to shut down before its VM is switched off.
   * @default 240
   */
  readonly graceSeconds?: number;
}

/** How to start a cluster. */
export interface StartOptions {
  /**
   * How long to wait for the cluster to be healthy. With 0, it is not waited for.
   * @default 1800
   */
  readonly timeoutSeconds?: number;
}

function machinesOf(session: Session): Machines {
  return session.requireMachines('It replaces machines that are off, so this cluster cannot be stopped.');
}

/** Throws unless every VM can be asked, because a part of a cluster must not be stopped without the rest. */
async function deployedVms(session: Session): Promise<LiveVm[]> {
  const vms = await session.driver.vms();
  const unknown = vms.filter(vm => vm.state === 'unknown').map(vm => vm.name);
  if (unknown.length > 0) throw new ClientError(`The platform does not answer for ${unknown.join(', ')}`);
  return requireAny(session, vms);
}

function requireAny(session: Session, vms: LiveVm[]): LiveVm[] {
  const existing = vms.filter(vm => vm.state !== 'absent');
  if (existing.length > 0) return existing;
  throw new ClientError(`No VM of ${session.description.infraId} exists. Run "${session.commandLine('deploy')}"`);
}

/** Throws what `stopVms` would throw before it changes anything, so that the command need not ask in vain. */
export async function checkStoppable(session: Session): Promise<void> {
  machinesOf(session);
  await deployedVms(session);
}

/** Returns a line if the action fails, so that one VM does not hold back the others. */
async function failureOf(vm: LiveVm, action: Promise<void>, verb: string): Promise<string[]> {
  const result = await orError(action);
  return result instanceof ClientError ? [`${vm.name} could not be ${verb}: ${result.message}`] : [];
}

/**
 * Returns the names of the VMs that were not off yet. The controllers are among the first to go, because they would
 * evict the pods of a worker that has been off for five minutes.
 */
export async function stopVms(session: Session, { graceSeconds = GRACE_SECONDS }: StopOptions = {}): Promise<string[]> {
  const machines = machinesOf(session);
  const vms = await deployedVms(session);
  // The lock cannot outlast the controllers. It is taken only to find out that no other command is under way.
  if (vms.some(vm => vm.role === 'controller' && vm.state === 'running')) {
    await (await ClusterLock.take(session, 'stop', true)).release();
  }
  const names = vms.filter(vm => vm.state !== 'stopped').map(vm => vm.name);
  if (names.length > 0) session.report(`Shutting down ${names.join(', ')}`);
  // A node that SSH does not reach shuts down all the same, only more slowly.
  await mapFew(vms.filter(vm => vm.role !== 'bastion' && vm.state === 'running'), vm =>
    orError(session.remote.call(vm, 'power.sh', [['end_containers_at_shutdown', String(CONTAINER_SECONDS)]], {
      timeoutSeconds: SSH_SECONDS,
    })));
  const errors: string[] = [];
  // A paused VM counts as stopped, and must be shut down all the same.
  for (let first = 0; first < vms.length; first += STOPPED_AT_ONCE) {
    const batch = vms.slice(first, first + STOPPED_AT_ONCE);
    const failures = batch.map(vm => failureOf(vm, machines.stop(vm, graceSeconds), 'stopped'));
    errors.push(...(await Promise.all(failures)).flat());
  }
  if (errors.length > 0) throw new ClientError(errors.join('\n'));
  return names;
}

/** Starts every VM that it can, apart from those of a drained host. Returns the names of those that were off. */
export async function startVms(
  session: Session, { timeoutSeconds = BOOT_SECONDS }: StartOptions, onStatus?: (status: ClusterStatus) => void,
): Promise<string[]> {
  const machines = machinesOf(session);
  const described = await session.driver.vms();
  const wanted = requireAny(session, described).filter(vm => !vm.isHeld);
  const off = wanted.filter(vm => vm.state !== 'running');
  const names = off.map(vm => vm.name);
  const drained = new Set(described.filter(vm => vm.isHeld).map(vm => vm.host));
  for (const host of drained) {
    session.report(`The host ${host} is drained, and stays so until "${session.commandLine(`host resume ${host}`)}"`);
  }
  if (off.length > 0) session.report(`Starting ${names.join(', ')}`);
  const errors = (await mapFew(off, vm => failureOf(vm, machines.start(vm), 'started'))).flat();
  const absent = described.filter(vm => vm.state === 'absent').map(vm => vm.name);
  if (absent.length > 0) {
    errors.push(`These have no VM: ${absent.join(', ')}. Run "${session.commandLine('deploy')}" to create them`);
  }
  if (errors.length > 0) throw new ClientError(errors.join('\n'));
  if (timeoutSeconds === 0) return names;
  // The whole cluster cannot be healthy while some of its nodes are off.
  if (drained.size === 0) await waitForCluster(session, timeoutSeconds, onStatus, { mayHasten: true });
  else await waitStep(healthy(session, wanted.filter(vm => vm.role !== 'bastion')), { timeoutSeconds }).run();
  return names;
}
