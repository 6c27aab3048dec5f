/* The parts of a deploy. Each chooses the VMs that it is for, and has no step if there are none. */

import { syncPlan } from './sync';
import { DescribedVm } from '../../description/cluster';
import { controlPlaneOf, stepSeconds } from '../kube/control-plane';
import { staleNodes } from '../observe/cluster';
import { growFileSystems } from '../observe/file-systems';
import { inspectNode } from '../observe/inspect';
import { lostVolumes } from '../observe/local-data';
import { DeployOptions } from '../plan/deploy-options';
import { DeploySurvey, growableNodes, lacksApi, namesIn, needing, saysUnjoined } from '../plan/deploy-survey';
import { costOf } from '../plan/difference';
import { refuseLosses } from '../plan/gate';
import { carryOverSteps, ownDataStep } from '../rollout/carry-over';
import { briefly } from '../rollout/checks';
import { drainRefusals } from '../rollout/drain';
import { booted, shortList, waitStep } from '../rollout/goals';
import { leaveForGoodSteps } from '../rollout/leave';
import { settleStep } from '../rollout/managed';
import { createNodes, isOnlyController, replacing, wipeStep } from '../rollout/replace';
import { restarting } from '../rollout/restart';
import { releaseStep, rollOut } from '../rollout/rollout';
import { except, Vms } from '../rollout/turns';
import { upgradeSteps } from '../rollout/upgrade';
import { ClientError, orElse, orError } from '../session/errors';
import { VmAction } from '../session/infra-plan';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Plan, Step, StepGroup } from '../session/steps';

/** One run of "deploy". */
export interface Job {
  readonly session: Session;
  readonly options: DeployOptions;
  readonly survey: DeploySurvey;
}

/** Throws if the nodes have local volumes that may not be lost. They can have got some since the plan was made. */
async function refuseLostVolumes(
  { session, options }: Job, deleted: readonly string[], replaced: readonly string[],
): Promise<void> {
  refuseLosses(await lostVolumes(session, deleted, replaced), options.allowedLosses);
}

/** The VMs by what happens to them. */
interface Work {
  /** Their root disks hold nothing, so they are wiped at once, and are among the created. */
  readonly wiped: Vms;
  readonly created: Vms;
  readonly started: Vms;
  /** They are off or have not joined, so they take their new settings without a drain. */
  readonly undrained: Vms;
  readonly restarted: Vms;
  readonly replaced: Vms;
  readonly deleted: Vms;
}

function withRole(vms: Vms, ...roles: DescribedVm['role'][]): DescribedVm[] {
  return vms.filter(({ role }) => roles.includes(role));
}

function nodesOf(vms: Vms): DescribedVm[] {
  return withRole(vms, 'controller', 'worker');
}

/** The steps for these VMs, if there are any. */
function forAny(vms: Vms, steps: (names: string) => Plan[number] | Plan): Plan {
  return vms.length > 0 ? [steps(shortList(vms))].flat() : [];
}

function isSkipped({ nodes }: DeploySurvey, vm: DescribedVm): boolean {
  return nodes.skipped.some(({ name }) => name === vm.name);
}

export function workOf({ session, survey }: Job): Work {
  const all = (action: VmAction): Vms => needing(survey.vms, action);
  const deleted = all('delete');
  const newRoots = except(all('replace'), all('create'));
  // The only controller's data can be in a snapshot already, if its new disk has not worked out.
  const controllers = except(withRole(session.description.vms, 'controller'), all('create'), survey.unjoined);
  const isEmpty = survey.unrestored && (controllers.length === 1 || controllers.every(vm => isSkipped(survey, vm)));
  const empty = [...survey.unjoined, ...isEmpty ? controllers : []];
  const replaced = except(newRoots, empty);
  const wiped = except(newRoots, replaced);
  const created = [...wiped, ...all('create')];
  const changed = except(all('restart'), created, replaced, deleted);
  // A controller that is to be replaced is started all the same, for its vote and its data.
  const off = except(all('start'), created, deleted, withRole(replaced, 'worker', 'bastion'));
  const restarted = except(changed, off, survey.unjoined);
  const [started, undrained] = [except(off, changed), except(changed, restarted)];
  return { wiped, created, deleted, replaced, restarted, started, undrained };
}

export function growDisks({ session, survey }: Job): Plan {
  return needing(survey.vms, 'grow')
    .map(vm => ({ title: `Growing the disks of ${vm.name}`, run: () => session.requireMachines().grow(vm) }));
}

/** This comes before any controller starts, which would let an unjoined node join. The user can have taken long too. */
export function wipeSteps({ session, survey }: Job, { wiped }: Work): Plan {
  return wiped.map(vm => {
    const { title, run } = wipeStep(session, vm);
    const check = async (): Promise<void> => {
      const facts = await inspectNode(session, vm, session.assets.desiredState().nodes.get(vm.name)!);
      if (saysUnjoined({ facts })) return;
      throw new ClientError(`${vm.name} has joined since the plan was made. Run this again`, 'pending');
    };
    return { title, run: namesIn(survey.unjoined).includes(vm.name) ? () => check().then(run) : run };
  });
}

/** The bastion may be the only way to the nodes, so it comes before them. */
export function bastionSteps({ session }: Job, { created, replaced, restarted }: Work): Plan {
  const [isNew, isReplaced, isRestarted] = [created, replaced, restarted].map(vms => withRole(vms, 'bastion'));
  return [
    ...isReplaced.map(vm => wipeStep(session, vm)),
    ...forAny([...isNew, ...isReplaced], () =>
      ({ title: 'Creating the bastion', run: () => session.requireMachines().create([...isNew, ...isReplaced]) })),
    ...forAny(isRestarted, () =>
      ({ title: 'Restarting the bastion', run: () => session.requireMachines().restart(isRestarted, 'described') })),
  ];
}

/** Whether the only controller is off, so that it can tell only after its start whether it has the cluster's data. */
export function startsOnlyController({ session }: Job, { started, undrained }: Work): boolean {
  return [...started, ...undrained].some(vm => isOnlyController(session, vm));
}

export function startSteps(job: Job, work: Work): Plan {
  const [{ session, options }, { started, undrained }] = [job, work];
  return [
    ...forAny(undrained, names => ({
      title: `Starting ${names} with the new settings`,
      run: () => session.requireMachines().restart(undrained, 'described'),
    })),
    ...forAny(started, names => ({ title: `Starting ${names}`, run: () => session.requireMachines().create(started) })),
    ...startsOnlyController(job, work) ? [ownDataStep(session, options)] : [],
  ];
}

function briefApiWait(session: Session, options: DeployOptions): Promise<unknown> {
  return until('the API', briefly(options).timeoutSeconds!, () => controlPlaneOf(session).nodes());
}

/**
 * The nodes that stay take the changes before any VM boots with them, because they can undo a bad one, and because
 * a new node must not be newer than the control plane.
 */
export function earlySyncSteps({ session, options, survey }: Job, work: Work): Plan {
  const { created, replaced, restarted, started, undrained } = work;
  const { differences } = survey.nodes;
  const upgrades = differences.some(({ prop }) => prop === 'kubernetesVersion');
  // A node that is newer already joins only after the upgrade, which must therefore not wait for it.
  const waiting = upgrades || lacksApi(survey) ? survey.unjoined : [];
  const staying = session.without(namesIn([...created, ...waiting, ...withRole(replaced, 'worker')]));
  const controllers = withRole(staying.description.vms, 'controller');
  // An earlier command may have started one just now.
  const booting = except(controllers, survey.unjoined).filter(vm => isSkipped(survey, vm));
  // The survey has then not seen all that differs.
  const wasDown = [...started, ...undrained, ...booting].length > 0 || survey.unrestored !== undefined;
  const bootsAny = nodesOf([...created, ...waiting, ...replaced, ...restarted]).length > 0;
  if (!bootsAny || controllers.length === 0 || (differences.length === 0 && !wasDown)) return [];

  const awaitApi: Step = {
    title: 'Waiting for the API',
    async run() {
      await until('the API', stepSeconds(session, options), () => controlPlaneOf(staying).nodes());
      // The control plane is not upgraded while a controller is missing. One that never boots may be replaced later.
      if (booting.length > 0) await orError(waitStep(booted(session, booting, 'joined'), briefly(options)).run());
    },
  };
  // Until it has answered, the cluster may be one whose first deploy was cut short, and which waits for a controller.
  const mayBeForming = lacksApi(survey) && withRole([...created, ...waiting], 'controller').length > 0;
  // A change to a cluster that lacks its data would be lost.
  const restore = survey.unrestored ? carryOverSteps(session.without(namesIn(created)), controllers[0], options) : [];
  const withApi = (group: StepGroup): Plan => {
    const plan = [...restore, awaitApi, group];
    return !mayBeForming ? plan : [{
      title: 'Looking whether the cluster has formed',
      steps: async () => await orError(briefApiWait(staying, options)) instanceof ClientError ? [] : plan,
    }];
  };
  // A controller that is about to be replaced may run another system than its files are written for.
  if (withRole(replaced, 'controller').length > 0) {
    if (!wasDown && !upgrades) return [];
    const steps = (): Promise<Plan> => upgradeSteps(staying, options, namesIn(controllers));
    return withApi({ title: 'Upgrading the controllers, if they need it', steps });
  }
  const steps = (): Promise<Plan> => syncPlan(staying, { ...options, skipsFinalWait: true });
  return withApi({ title: 'Changing the nodes that stay', steps });
}

/** An interrupted deploy can have left a node drained, and the pods of the next one need its room. */
function awaitSettled({ session, options }: Job, vms: Vms): Step {
  const { title, run } = waitStep(booted(session, vms, 'healthy'), options);
  return { title, run: () => run().then(releaseStep(session, vms, options).run) };
}

/** The workers go first, and all together. */
async function removalSteps(job: Job, deleted: Vms): Promise<Plan> {
  const { session, options } = job;
  await refuseLostVolumes(job, namesIn(deleted), []);
  const leave = (vm: DescribedVm): Step[] => leaveForGoodSteps(session, vm,
    { title: `Deleting the VM of ${vm.name}`, run: () => session.requireMachines().remove(vm) });
  const remove = (vms: Vms): Promise<Plan> =>
    rollOut(session, [{ vms, impact: 'remove', steps: turn => turn.flatMap(leave) }], options);
  return [...await remove(withRole(deleted, 'worker')), ...await remove(withRole(deleted, 'controller'))];
}

function rollingSteps(job: Job, { restarted, replaced }: Work): Promise<Plan> {
  const { session, options, survey } = job;
  const withNewDisk = survey.vms
    .filter(({ edits }) => edits.some(({ action, prop }) => action === 'restart' && prop?.startsWith('dataDisks')))
    .map(({ vm }) => vm.name);
  // A pod that came back before the mount would write into the folder, which the disk could then no longer take.
  const mount = (vms: Vms): Plan => vms.some(({ name }) => withNewDisk.includes(name)) ? [{
    title: `Mounting the disks of ${shortList(vms)}`,
    steps: () => syncPlan(session, { ...options, nodes: namesIn(vms), skipsUpgrade: true }),
  }] : [];
  const checkVolumes = (vms: Vms): Plan => [{
    title: `Replacing ${shortList(vms)}, after a last look for local data`,
    run: () => refuseLostVolumes(job, [], namesIn(vms)),
  }];
  return rollOut(session, [
    ...replacing(session, nodesOf(replaced), options).map(change => ({ ...change, before: checkVolumes })),
    { ...restarting(session, nodesOf(restarted), 'described'), after: mount },
  ], { ...options, awaitsPodNetwork: true });
}

/** New nodes come first, and no node goes down while one that is meant to be up is not healthy. */
export function nodeSteps(job: Job, work: Work): Plan {
  const { session, options, survey } = job;
  const described = nodesOf(session.ownVms);
  const [created, deleted, restarted, replaced] =
    [work.created, work.deleted, work.restarted, work.replaced].map(nodesOf);
  const settled = except(described, restarted, replaced);
  const rolled = except(described, settled);
  const isDisruptive = rolled.length + deleted.length > 0;
  const mayBeBooting = created.length + survey.nodes.skipped.length > 0;
  // A controller may be booting that this deploy has not started.
  const awaitApi: Step = { title: 'Waiting for the API', run: () => briefApiWait(session, options) };
  const verbs = [...restarted.length > 0 ? ['restarting'] : [], ...replaced.length > 0 ? ['replacing'] : []];
  return [
    ...forAny(created, names => ({ title: `Creating ${names}`, run: () => createNodes(session, created) })),
    ...survey.unrestored ? carryOverSteps(session, described[0], options) : [],
    ...isDisruptive ? forAny(settled, () => awaitSettled(job, settled)) : [],
    ...isDisruptive && lacksApi(survey) ? [awaitApi] : [],
    ...!isDisruptive && mayBeBooting
      ? forAny(settled, () => waitStep(booted(session, settled, 'joined'), options)) : [],
    ...forAny(deleted, names => ({ title: `Draining and deleting ${names}`, steps: () => removalSteps(job, deleted) })),
    ...forAny(rolled, names =>
      ({ title: `Draining and ${verbs.join(' or ')} ${names}, in turn`, steps: () => rollingSteps(job, work) })),
    ...withRole(work.deleted, 'bastion')
      .map(vm => ({ title: 'Deleting the bastion', run: () => session.requireMachines().remove(vm) })),
  ];
}

/** Only the API knows which Nodes have outlived their VMs. By now it may be back. */
export function staleNodeSteps(job: Job): Plan {
  const { session, survey } = job;
  const steps = async (): Promise<Plan> =>
    removalSteps(job, needing(await orElse(staleNodes(session, namesIn(session.description.vms)), []), 'delete'));
  return lacksApi(survey) && session.driver.machines ? [{ title: 'Deleting any Node that has no VM', steps }] : [];
}

export function finishSteps(job: Job): Plan {
  const { session, options, survey } = job;
  const title = survey.isFirst ? 'Creating the cluster' : 'Applying the rest of the description to the platform';
  const finish = async (): Promise<void> => {
    await refuseLostVolumes(job, survey.outgoingNodes ?? [], []);
    if (survey.isFirst) session.supply.expect(session.description.vms);
    else if (session.driver.manager) session.supply.watch(session.description.vms);
    await session.driver.finish(survey.losses, controlPlaneOf(session));
  };
  const deletesDisks = survey.losses.some(({ kind }) => kind === 'data-disks');
  return [
    ...survey.vms.length + survey.objects.length > 0 || deletesDisks ? [{ title, run: finish }] : [],
    ...session.driver.manager ? [settleStep(session, options)] : [],
  ];
}

export function fileSystemSteps({ session, options, survey }: Job): Plan {
  const grown = needing(survey.vms, 'grow');
  const vms = nodesOf([...grown, ...except(survey.growable, grown)]);
  const propsOf = ({ name }: DescribedVm): string[] => survey.vms.filter(({ vm }) => vm.name === name)
    .flatMap(({ edits }) => edits.flatMap(({ action, prop }) => action === 'grow' && prop ? [prop] : []));
  const grow = (chosen: Vms): Promise<unknown> =>
    mapFew(chosen, vm => growFileSystems(session, vm, propsOf(vm), stepSeconds(session, options)));
  // An interrupted deploy may have grown the disk of a node that the survey could not ask, as without a controller.
  const unasked = except(nodesOf(session.ownVms).filter(vm => lacksApi(survey) || isSkipped(survey, vm)), vms);
  return [
    ...forAny(vms, names => ({ title: `Growing the file systems of ${names}`, run: () => grow(vms) })),
    ...forAny(unasked, names =>
      ({ title: `Checking the file systems of ${names}`, run: () => growableNodes(session, unasked).then(grow) })),
  ];
}

/** What stands in the way of the deploy's drains. Those of the sync come before any new node. */
export async function undrainable(job: Job): Promise<string[]> {
  const { session, options: { force }, survey } = job;
  if (survey.isFirst || survey.refusals.length > 0) return [];
  const { created, deleted, restarted, replaced } = workOf(job);
  const ofVms = namesIn(nodesOf([...deleted, ...restarted, ...replaced]));
  const ofSync = survey.nodes.differences
    .flatMap(({ cost, obstacle, nodes }) => cost.startsWith(costOf(['drain'])) && !obstacle ? nodes : [])
    .filter(name => !namesIn(withRole(replaced, 'worker')).includes(name));
  return [...new Set([
    ...await drainRefusals(session, ofSync, { force }),
    ...await drainRefusals(session, ofVms, { force, addsNodes: nodesOf(created).length > 0 }),
  ])];
}

/** Whether the deploy has anything to do besides waiting. */
export function hasChanges({ survey: { vms, objects, nodes, growable, unrestored } }: Job): boolean {
  const possible = nodes.differences.filter(({ obstacle }) => !obstacle);
  return [vms, objects, possible, growable].some(list => list.length > 0) || unrestored !== undefined;
}
