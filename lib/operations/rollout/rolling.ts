/* Restarts and replaces nodes in turn, and takes out those that are no longer described. */

import { drainStep, drainTogetherStep, uncordonStep } from './drain';
import { Job, refuseLostVolumes } from './job';
import { checkDispensable, leaveForGoodSteps, restartStep } from './nodes';
import { replaceSteps } from './replace';
import { syncPlan } from './sync';
import { namesOf } from './waits';
import { DescribedVm } from '../../description/cluster';
import { controlPlaneOf, STEP_SECONDS } from '../kube/control-plane';
import { clusterFaults, nodeFaults, untilHealthy } from '../observe/health';
import { namesIn, needing } from '../plan/deploy-survey';
import { mapFew } from '../session/process';
import { Plan, Step, StepGroup } from '../session/steps';

/**
 * Splits nodes into the groups that go down together. A node that is broken goes first, because the change may be
 * what mends it, and losing it costs nothing. The controllers follow one by one, and then each pool, whose first node
 * shows alone that the change works.
 */
export function turnsOf(vms: readonly DescribedVm[], broken: readonly string[] = []): DescribedVm[][] {
  const healthy = vms.filter(({ name }) => !broken.includes(name));
  const pools = [...new Set(healthy.map(({ pool }) => pool))].map(pool => healthy.filter(vm => vm.pool === pool));
  const turns = pools.flatMap(([first, ...rest]) => {
    const size = first.role === 'worker' ? first.maxUnavailable ?? 1 : 1;
    const count = Math.ceil(rest.length / size);
    return [[first], ...Array.from({ length: count }, (_, index) => rest.slice(index * size, (index + 1) * size))];
  });
  return [...vms.filter(vm => !healthy.includes(vm)).map(vm => [vm]), ...turns];
}

async function restartSteps({ session, options, survey }: Job, vms: DescribedVm[]): Promise<Plan> {
  if (vms[0].role === 'controller') await checkDispensable(session, vms[0], false);
  const nodes = namesIn(vms);
  const hasNewDisk = survey.vms.some(({ vm, edits }) =>
    nodes.includes(vm.name) && edits.some(({ action, prop }) => action === 'restart' && prop?.startsWith('dataDisks')));
  // A pod that came back before the mount would write into the folder, which the disk could then no longer take.
  const mount = {
    title: `Mounting the disks of ${namesOf(vms)}`,
    steps: () => syncPlan(session, { ...options, nodes }),
  };
  return [
    drainTogetherStep(session, vms, options),
    restartStep(session, vms, options, () => session.requireMachines().restart(vms, 'described')),
    ...hasNewDisk ? [mount] : [],
    ...vms.map(({ name }) => uncordonStep(session, name, options)),
  ];
}

/** A Node is Ready before its pods can reach any other. */
function awaitPodNetwork({ session, options }: Job): Step {
  const faults = (): Promise<string[]> => clusterFaults(session, { withAddons: false });
  return {
    title: 'Waiting for etcd, the pod network and DNS',
    run: () => untilHealthy('the cluster', options.timeoutSeconds ?? STEP_SECONDS, faults),
  };
}

/** The steps for the nodes that need a restart or a new root disk. */
export async function rollingSteps(job: Job, vms: readonly DescribedVm[]): Promise<Plan> {
  const { session, options, survey } = job;
  const faults = await mapFew(vms, vm => nodeFaults(session, vm));
  const broken = namesIn(vms.filter((_, index) => faults[index].length > 0));
  const replacedNames = namesIn(needing(survey.vms, 'replace'));
  const replace = async (replaced: DescribedVm[]): Promise<Plan> => {
    await refuseLostVolumes(job, [], namesIn(replaced));
    return replaceSteps(session, replaced, options);
  };
  return turnsOf(vms, broken).flatMap((turn, index) => {
    const replaced = turn.filter(({ name }) => replacedNames.includes(name));
    const restarted = turn.filter(vm => !replaced.includes(vm));
    const restart = (): Promise<Plan> => restartSteps(job, restarted);
    return [
      ...replaced.length > 0 ? [{ title: `Replacing ${namesOf(replaced)}`, steps: () => replace(replaced) }] : [],
      ...restarted.length > 0 ? [{ title: `Updating ${namesOf(restarted)}`, steps: restart }] : [],
      // While another node is still broken, so is the pod network.
      ...index + 1 >= broken.length ? [awaitPodNetwork(job)] : [],
    ];
  });
}

/** The steps for the nodes that are no longer described. */
export async function removalSteps(job: Job, vms: readonly DescribedVm[]): Promise<Plan> {
  const { session, options } = job;
  await refuseLostVolumes(job, namesIn(vms), []);
  const leave = (vm: DescribedVm): Step[] => leaveForGoodSteps(session, vm,
    { title: `Deleting the VM of ${vm.name}`, run: () => session.requireMachines().remove(vm) });
  const removeController = (vm: DescribedVm): StepGroup => ({
    title: `Taking out the controller ${vm.name}`,
    async steps() {
      await checkDispensable(session, vm, true);
      return [drainStep(session, vm.name, options), ...leave(vm)];
    },
  });
  const workers = vms.filter(({ role }) => role === 'worker');
  const controllers = vms.filter(({ role }) => role === 'controller');
  // etcd can spare a healthy member only once those that are down have left.
  const members = controllers.length > 1 ? await controlPlaneOf(session).members() : [];
  const rank = ({ name }: DescribedVm): number => Number(members.some(one => one.name === name && one.isHealthy));
  return [
    ...workers.length > 0 ? [drainTogetherStep(session, workers, options), ...workers.flatMap(leave)] : [],
    ...controllers.toSorted((a, b) => rank(a) - rank(b)).map(removeController),
  ];
}
