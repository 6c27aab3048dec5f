import { setTimeout as sleep } from 'node:timers/promises';
import { addonSteps, inventoryStep } from './addon-steps';
import { kubeProxySteps, sharedSteps } from './cluster-steps';
import { ClusterDiff, Difference, keyOf, Skipped } from './difference';
import { machineKeySteps } from './machine-keys';
import { controllerSteps, heldBack, isControllerMissing, possible, SyncContext, workerSteps } from './node-steps';
import { DiffOptions, SyncOptions, SyncResult } from './options';
import { diffOf, NodeSurvey, Survey, takeSurvey } from './survey';
import { settleChange } from './transaction';
import { STEP_SECONDS } from '../control-plane';
import { ClientError } from '../errors';
import { clusterFaults, untilHealthy } from '../health';
import { restartSteps } from '../nodes';
import { Session } from '../session';
import { Plan, runSteps, Step, StepGroup } from '../steps';
import { upgradeSteps } from '../upgrade';

const RETRY_MS = 5000;

export async function diff(session: Session, options: DiffOptions): Promise<ClusterDiff> {
  const deadline = Date.now() + (options.waitSeconds ?? 0) * 1000;
  for (let reported = ''; ; await sleep(RETRY_MS)) {
    const found = diffOf(await takeSurvey(session, options));
    if (found.skipped.length === 0 || Date.now() >= deadline) return found;
    const missing = found.skipped.map(({ name }) => name).join(', ');
    if (missing !== reported) session.report(`Waiting for ${missing}`);
    reported = missing;
  }
}

function refuseImpossible({ differences }: ClusterDiff): void {
  const refusals = differences.filter(({ cost }) => cost === 'refused')
    .map(({ prop, obstacle }) => `${prop}: ${obstacle}`);
  if (refusals.length > 0) throw new ClientError(['Nothing was changed.', ...new Set(refusals)].join('\n'));
}

function refuseUnapproved({ differences }: ClusterDiff, approved: ClusterDiff): void {
  const keysOf = (difference: Difference): string[] => ['', ...difference.nodes].map(node => node + keyOf(difference));
  const known = new Set(approved.differences.flatMap(keysOf));
  const further = differences.find(difference => keysOf(difference).some(key => !known.has(key)));
  if (!further) return;
  throw new ClientError(`The cluster has changed since the list was shown: ${further.subject} (${further.prop}) `
    + 'differs too. Nothing was changed; run it again to see the new list', 'pending');
}

/** Lets the changes end that a killed command has left on nodes. Until then their files say nothing certain. */
async function settleOpenChanges(session: Session, { nodes, desired }: Survey): Promise<boolean> {
  const open = nodes.filter(({ facts }) => facts.hasOpenChange);
  for (const { vm } of open) session.report(`Waiting for the change that an earlier command has left on ${vm.name}`);
  await Promise.all(open.map(({ vm }) => settleChange(session, vm, desired.isSlow)));
  return open.length > 0;
}

/** The restart checks etcd's quorum when its steps are listed, so they are listed only when it is the node's turn. */
function podMtuStep({ session, options }: SyncContext, { vm }: NodeSurvey): StepGroup {
  return {
    title: `Giving the pods of ${vm.name} their new MTU`,
    steps: () => restartSteps(session, vm, options),
  };
}

function finalCheck({ session, options }: SyncContext): Step {
  return {
    title: 'Waiting for the pod network, DNS and the addons\' workloads',
    run: () => untilHealthy('the cluster', options.timeoutSeconds ?? STEP_SECONDS, () => clusterFaults(session)),
  };
}

/**
 * Settings come before an upgrade, which may need a new mirror or the removal of an old flag. What all nodes share
 * is stored only when every controller has shown that it works.
 */
async function stepsFor(context: SyncContext, skipsFinalWait: boolean = false): Promise<Plan> {
  const { session, options, survey: { nodes, addons, shared, readmissions = [], skipped, isPartial } } = context;
  const hasAllControllers = !isControllerMissing(context);
  const upgraded = nodes.filter(({ upgrade }) => hasAllControllers && possible(upgrade).length > 0);
  const ofAddons = addons && !isPartial ? addonSteps(context, addons) : [];
  const sharedEdits = shared && heldBack(context).length === 0 ? shared.edits : [];
  const withOldMtu = nodes.filter(({ vm, podMtu }) => podMtu.length > 0 && (hasAllControllers || vm.role === 'worker'));
  const controllers = await controllerSteps(context);
  const steps = [
    ...sharedSteps(context, 'Letting the names of removed nodes register again', readmissions),
    ...controllers.ofBroken,
    // These come before the controllers store their copy of the settings, so that a failure leaves none behind.
    ...kubeProxySteps(context),
    ...controllers.ofHealthy,
    ...sharedSteps(context, 'Storing the settings that kubeadm keeps for all nodes', sharedEdits),
    ...workerSteps(context),
    ...machineKeySteps(session, context.survey.machines ?? []),
    ...upgraded.length > 0 ? await upgradeSteps(session, options, upgraded.map(({ vm }) => vm.name)) : [],
    ...ofAddons,
    // A node that starts again reads the MTU from flannel's addon, which a partial sync does not apply.
    ...addons && !isPartial ? withOldMtu.map(node => podMtuStep(context, node)) : [],
    // The pods of a node that is off would be waited for in vain.
    ...ofAddons.length > 0 && skipped.length === 0 && !skipsFinalWait ? [finalCheck(context)] : [],
  ];
  const mustRecord = addons && !addons.isRecorded && (steps.length > 0 || session.isManaged);
  return [...mustRecord ? [inventoryStep(context, addons)] : [], ...steps];
}

function resultOf(context: SyncContext, steps: string[]): SyncResult {
  const found = diffOf(context.survey);
  const reason = 'its change restarts something, and another controller is missing';
  const held = heldBack(context).map(({ vm }): Skipped => ({ name: vm.name, reason }));
  return { steps, remaining: { ...found, skipped: [...found.skipped, ...held] } };
}

/** Lists the steps of a sync, for a caller that holds the lock. `onSurvey` is told of each look at the cluster. */
export async function syncPlan(
  session: Session,
  // A deploy skips the final wait while the addons' pods may still lack the nodes that they are meant for.
  options: SyncOptions & { readonly skipsFinalWait?: boolean },
  onSurvey?: (context: SyncContext) => void,
): Promise<Plan> {
  const look = async (): Promise<SyncContext> => {
    const context = { session, options, survey: await takeSurvey(session, options) };
    onSurvey?.(context);
    return context;
  };
  let first = await look();
  if (options.approved) refuseUnapproved(diffOf(first.survey), options.approved);
  refuseImpossible(diffOf(first.survey));
  if (!options.dryRun && await settleOpenChanges(session, first.survey)) first = await look();
  const steps = await stepsFor(first, options.skipsFinalWait);
  let followUp: Plan = [];
  // An upgrade brings another pause image, and a new file can be a patch that kubeadm reads.
  const secondRound: StepGroup = {
    title: 'Making the changes that had to wait for the earlier ones',
    async isNeeded() {
      const second = await look();
      if (!first.survey.addons || diffOf(second.survey).differences.length === 0) return false;
      followUp = await stepsFor(second, options.skipsFinalWait);
      return followUp.length > 0;
    },
    steps: async () => [...followUp, { title: 'Comparing the cluster with its description again', run: look }],
  };
  return options.dryRun || steps.length === 0 ? steps : [...steps, secondRound];
}

export async function sync(session: Session, options: SyncOptions): Promise<SyncResult> {
  if (options.waitSeconds) await diff(session, options);
  let latest!: SyncContext;
  const plan = (): Promise<Plan> => syncPlan(session, options, context => latest = context);
  const steps = await runSteps(session, 'sync', plan, { dryRun: options.dryRun });
  return resultOf(latest, steps);
}
