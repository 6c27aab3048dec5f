/* The commands for one node. Where the platform cannot be changed from here, they leave that to the user. */

import { DescribedVm } from '../../description/cluster';
import { minorOf } from '../../util/version';
import { checkRestorable } from '../etcd/restore';
import { controlPlaneOf, DrainOptions } from '../kube/control-plane';
import { oldDiskWarning, readmit } from '../kube/removed-nodes';
import { carriedSnapshot, hasDataOf } from '../observe/carried-snapshot';
import { askNode } from '../observe/health';
import { lostVolumes } from '../observe/local-data';
import { findLogins } from '../observe/logins';
import { approveForVm, LOSS_FLAGS, LossOptions, PlanOptions } from '../plan/gate';
import { controllerLosses } from '../plan/losses';
import { carriedElsewhere, carryOverSteps, setSnapshotAside } from '../rollout/carry-over';
import { checkDispensable } from '../rollout/checks';
import { offVms } from '../rollout/drain';
import { booted, waitStep } from '../rollout/goals';
import { leaveForGoodSteps, leaveSteps } from '../rollout/leave';
import { replacementStep } from '../rollout/managed';
import { createAgainStep, isOnlyController, prepareSteps, replacing, wipeStep } from '../rollout/replace';
import { hungRestartSteps, isHung, restarting } from '../rollout/restart';
import { rollOut } from '../rollout/rollout';
import { Change } from '../rollout/turns';
import { serverVersionOf } from '../rollout/upgrade';
import { MachineManager } from '../session/driver';
import { ClientError, orError } from '../session/errors';
import { formerVm } from '../session/former-vm';
import { DataLoss } from '../session/infra-plan';
import { mapFew } from '../session/process';
import { Session } from '../session/session';
import { Plan, runSteps, Step } from '../session/steps';

/** How to destroy a node's root disk. */
export interface ReplaceOptions extends DrainOptions, LossOptions {}

/** How to take a node out of the cluster. */
export interface RemoveOptions extends ReplaceOptions {
  /**
   * Also deletes the data disks of a node that is no longer described, as `data-disks` in `allowedLosses` does.
   * @default false
   */
  readonly deleteDataDisks?: boolean;
}

/** These operations repair clusters, so a lock that no controller can give must not stop them. */
const WITH_OPTIONAL_LOCK = { isLockOptional: true };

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

/** The turn asks again whether the cluster can do without a controller, but the user is not to be asked in vain. */
async function turnSteps(session: Session, changes: Change[], options: DrainOptions): Promise<Plan> {
  const { vms: [vm], impact } = changes.find(({ vms }) => vms.length > 0)!;
  if (vm.role === 'controller' && (impact !== 'reboot' || !(await offVms(session)).includes(vm.name))) {
    await checkDispensable(session, vm, impact !== 'reboot');
  }
  return rollOut(session, changes, { ...options, isRepair: true });
}

export async function restartNode(session: Session, name: string, options: DrainOptions & PlanOptions): Promise<void> {
  const vm = await targetOf(session, 'restart', name);
  const restart = restarting(session, [vm], 'deployed');
  const steps = async (): Promise<Plan> => {
    if (vm.role === 'bastion') return restart.steps([vm]);
    return await isHung(session, vm) ? hungRestartSteps(session, vm, options) : turnSteps(session, [restart], options);
  };
  const plan = (): Promise<Plan> => approveForVm(vm, 'restart', options, async () => ({ steps: await steps() }));
  await runSteps(session, `node restart ${vm.name}`, plan, WITH_OPTIONAL_LOCK);
}

async function replacementLosses(session: Session, { name, role }: DescribedVm): Promise<DataLoss[]> {
  if (role === 'bastion') return [];
  return [...await lostVolumes(session, [], [name]), ...controllerLosses(session.description, [name])];
}

/**
 * The new disk would refuse to join until the upgrade. A worker that is down already loses nothing by that, but the
 * upgrade would wait for a controller.
 */
async function refuseNewerRelease(session: Session, { name, role, kubernetesVersion }: DescribedVm): Promise<void> {
  const others = (await session.controllers()).filter(vm => vm.name !== name);
  if (!kubernetesVersion || others.length === 0) return;
  const node = await orError(controlPlaneOf(session).avoiding(name).node(name));
  if (node instanceof ClientError || (role === 'worker' && !node?.isReady)) return;
  const versions = (await mapFew(others, vm => serverVersionOf(session, vm))).filter(version => version !== undefined);
  if (versions.length === 0 || versions.some(version => minorOf(version) >= minorOf(kubernetesVersion))) return;
  throw new ClientError(`${name} would get Kubernetes ${kubernetesVersion}, and the controllers run ${versions[0]}. `
    + 'Set kubernetesVersion back until it is replaced. If it is healthy, you can run '
    + `"${session.commandLine('deploy')}" first instead`);
}

/** An earlier run may have wiped the only controller already. Its data is then in the snapshot and nowhere else. */
async function replaceOrResume(
  session: Session, vm: DescribedVm, options: ReplaceOptions,
): Promise<Plan> {
  const [refusal] = await carriedElsewhere(session);
  if (refusal) throw new ClientError(refusal);
  const carried = isOnlyController(session, vm) ? carriedSnapshot(session) : undefined;
  if (carried && !await hasDataOf(session, carried)) {
    await checkRestorable(session, carried);
    const report = await askNode(session, vm);
    const hasJoined = !(report instanceof ClientError) && report.phase === 'done';
    const steps = [
      // The command may have been given again because the new disk does not boot.
      ...hasJoined ? [] : [wipeStep(session, vm)],
      createAgainStep(session, [vm]),
      ...carryOverSteps(session, vm, options),
      waitStep(booted(session, [vm], 'healthy'), options),
    ];
    const losses = controllerLosses(session.description, [], carried);
    return approveForVm(vm, 'replace', options, async () => ({ steps, losses }));
  }
  const steps = await approveForVm(vm, 'replace', options, async () => ({
    steps: [
      ...prepareSteps(session, [vm]),
      ...vm.role === 'bastion' ? [wipeStep(session, vm), createAgainStep(session, [vm])]
        : await turnSteps(session, replacing(session, [vm], options), options),
    ],
    losses: await replacementLosses(session, vm),
  }));
  if (carried) await setSnapshotAside(session, carried);
  return steps;
}

/** The manager drains the machine and looks after etcd itself, and deletes all of the machine's disks. */
async function askForReplacement(
  session: Session, manager: MachineManager, vm: DescribedVm, options: ReplaceOptions,
): Promise<string[]> {
  const run = (): Promise<void> => {
    session.supply.watch([vm]);
    return manager.replace(vm);
  };
  await runSteps(session, `node replace ${vm.name}`, () => approveForVm(vm, 'replace', options, async () => ({
    steps: [{ title: `Asking Cluster API to replace ${vm.name}`, run }, await replacementStep(session, vm, options)],
    losses: [...await manager.lostDisks(vm), ...await lostVolumes(session, [vm.name], [])],
  })), WITH_OPTIONAL_LOCK);
  return [];
}

/** Returns what is left for the user to do. */
export async function replaceNode(session: Session, name: string, options: ReplaceOptions): Promise<string[]> {
  const vm = await targetOf(session, 'replace', name);
  if (session.driver.manager) return askForReplacement(session, session.driver.manager, vm, options);
  const machines = session.requireMachines();
  const canApply = await machines.canApply(vm);
  await findLogins(session, [...new Set([...await session.controllers(), vm])]);
  const wipe: Step = { title: `Removing the VM of ${vm.name}`, run: () => machines.wipe(vm) };
  const isNode = vm.role !== 'bastion';
  const leaving: Change = { vms: [vm], impact: 'replace', steps: () => leaveSteps(session, vm, wipe) };
  const wipeOnly = (): Promise<Plan> => approveForVm(vm, 'replace', options, async () => ({
    steps: isNode ? await turnSteps(session, [leaving], options) : [wipe],
    losses: await replacementLosses(session, vm),
  }));
  const plan = async (): Promise<Plan> => {
    await refuseNewerRelease(session, vm);
    const steps = await (canApply ? replaceOrResume(session, vm, options) : wipeOnly());
    // This also brings back a node that was removed and is still described.
    if (isNode) await readmit(session, [vm.name]);
    return steps;
  };
  await runSteps(session, `node replace ${vm.name}`, plan, WITH_OPTIONAL_LOCK);
  if (canApply) return [];
  if (isNode) session.report(oldDiskWarning(session, [vm.name]));
  return machines.stepsAfter('wipe', vm);
}

/** Tells the user how to take the node out of the description. */
function editFor({ description }: Session, { name, pool, role }: DescribedVm): string[] {
  if (!pool) return [];
  const names = description.vms.filter(vm => vm.pool === pool && vm.name !== name).map(vm => `'${vm.name}'`);
  const place = role === 'controller' ? 'controllers' : `the pool ${pool}`;
  return [`# In ${place}, replace count or names with:`, `names: [${names.join(', ')}]`];
}

/** Returns what is left for the user to do. That is an edit for a node that is still described. */
export async function removeNode(session: Session, name: string, options: RemoveOptions): Promise<string[]> {
  const vm = await targetOf(session, 'remove', name);
  const machines = session.requireMachines();
  const canApply = await machines.canApply(vm);
  const edit = editFor(session, vm);
  const isDescribed = edit.length > 0;
  const canPurge = canApply && !isDescribed;
  const allowedLosses = [...options.allowedLosses ?? [], ...options.deleteDataDisks ? ['data-disks' as const] : []];
  const withDataDisks = canPurge && allowedLosses.includes('data-disks');
  const disks: DataLoss = { kind: 'data-disks', node: vm.name, what: `any data disk of ${vm.name}` };
  let losses: DataLoss[] = [];
  const endVm: Step = {
    title: `Removing the VM of ${vm.name}`,
    async run() {
      // A root disk that stayed would come back as a node that the cluster has forgotten, if the edit is never made.
      // A wipe also leaves the data disks in order, if they are to stay.
      if (canApply && !withDataDisks) await machines.wipe(vm);
      await machines.remove(vm);
    },
  };
  const purge: Step = {
    title: `Deleting what the platform has left of ${vm.name}`,
    run: () => machines.purge(vm, withDataDisks),
  };
  const leaving: Change = { vms: [vm], impact: 'remove', steps: () => leaveForGoodSteps(session, vm, endVm) };
  const plan = (): Promise<Plan> => approveForVm(vm, 'delete', { ...options, allowedLosses }, async () => {
    const steps = await turnSteps(session, [leaving], options);
    losses = [...withDataDisks ? [disks] : [], ...await lostVolumes(session, [vm.name], [])];
    return { steps: [...steps, ...canPurge ? [purge] : []], losses };
  });
  await runSteps(session, `node remove ${vm.name}`, plan, WITH_OPTIONAL_LOCK);
  if (!canApply) return [...edit, ...await machines.stepsAfter('remove', vm)];
  if (!isDescribed) return [];
  // While a data disk is left, deploy takes the node for one that it deletes.
  const kinds = vm.dataDisks.length > 0 ? new Set([disks, ...losses].map(({ kind }) => kind)) : [];
  const flags = [...kinds].map(kind => ` --${LOSS_FLAGS[kind]}`).join('');
  return [...edit, '# Then:', session.commandLine(`deploy${flags}`)];
}
