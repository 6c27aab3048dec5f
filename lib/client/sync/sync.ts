import { setTimeout as sleep } from 'node:timers/promises';
import { addonSteps, inventoryStep, kubeProxySteps, sharedSteps } from './cluster-steps';
import { ClusterDiff, Difference, keyOf, Skipped } from './difference';
import { controllerSteps, heldBack, isControllerMissing, possible, SyncContext, workerSteps } from './node-steps';
import { DiffOptions, SyncOptions, SyncResult } from './options';
import { diffOf, NodeSurvey, Survey, takeSurvey } from './survey';
import { settleChange } from './transaction';
import { STEP_SECONDS } from '../control-plane';
import { ClientError } from '../errors';
import { clusterFaults, untilHealthy } from '../health';
import { restartSteps } from '../nodes';
import { Session } from '../session';
import { runSteps, Step } from '../steps';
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

function inTurn(steps: Step[], session: Session): Promise<void> {
  return steps.reduce(async (earlier, step) => {
    await earlier;
    if (step.isNeeded && !await step.isNeeded()) return;
    session.report(step.title);
    await step.run();
  }, Promise.resolve());
}

/** The restart checks etcd's quorum when its steps are listed, so they are listed only when it is the node's turn. */
function podMtuStep({ session, options }: SyncContext, { vm }: NodeSurvey): Step {
  return {
    title: `Giving the pods of ${vm.name} their new MTU`,
    run: async () => inTurn(await restartSteps(session, vm, options), session),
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
async function stepsFor(context: SyncContext): Promise<Step[]> {
  const { session, options, survey: { nodes, addons, shared, skipped, isPartial } } = context;
  const hasAllControllers = !isControllerMissing(context);
  const upgraded = nodes.filter(({ upgrade }) => hasAllControllers && possible(upgrade).length > 0);
  const ofAddons = addons && !isPartial ? addonSteps(context, addons) : [];
  const ofShared = shared && heldBack(context).length === 0 ? sharedSteps(context, shared.edits) : [];
  const withOldMtu = nodes.filter(({ vm, podMtu }) => podMtu.length > 0 && (hasAllControllers || vm.role === 'worker'));
  const controllers = await controllerSteps(context);
  const steps = [
    ...controllers.ofBroken,
    // These come before the controllers store their copy of the settings, so that a failure leaves none behind.
    ...kubeProxySteps(context),
    ...controllers.ofHealthy,
    ...ofShared,
    ...workerSteps(context),
    ...upgraded.length > 0 ? await upgradeSteps(session, options, upgraded.map(({ vm }) => vm.name)) : [],
    ...ofAddons,
    // A node that starts again reads the MTU from flannel's addon, which a partial sync does not apply.
    ...addons && !isPartial ? withOldMtu.map(node => podMtuStep(context, node)) : [],
    // The pods of a node that is off would be waited for in vain.
    ...ofAddons.length > 0 && skipped.length === 0 ? [finalCheck(context)] : [],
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

export async function sync(session: Session, options: SyncOptions): Promise<SyncResult> {
  if (options.waitSeconds) await diff(session, options);
  let context!: SyncContext;
  const look = async (): Promise<void> => {
    context = { session, options, survey: await takeSurvey(session, options) };
  };
  let followUp: Step[] = [];
  // An upgrade brings another pause image, and a new file can be a patch that kubeadm reads.
  const secondRound: Step = {
    title: 'Making the changes that follow from these',
    async isNeeded() {
      const sawApi = context.survey.addons !== undefined;
      await look();
      followUp = sawApi && diffOf(context.survey).differences.length > 0 ? await stepsFor(context) : [];
      return followUp.length > 0;
    },
    run: () => inTurn(followUp, session).then(look),
  };
  const plan = async (): Promise<Step[]> => {
    await look();
    if (options.approved) refuseUnapproved(diffOf(context.survey), options.approved);
    refuseImpossible(diffOf(context.survey));
    if (!options.dryRun && await settleOpenChanges(session, context.survey)) await look();
    const steps = await stepsFor(context);
    return options.dryRun || steps.length === 0 ? steps : [...steps, secondRound];
  };
  const steps = await runSteps(session, 'sync', plan, { dryRun: options.dryRun });
  return resultOf(context, steps);
}
