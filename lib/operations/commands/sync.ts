import { controlPlaneOf, stepSeconds } from '../kube/control-plane';
import { waitingForWebhooks, webhookSteps, withSecondTurn } from '../plan/addons/webhooks';
import { beforeUpgrade } from '../plan/before-upgrade';
import { possible, Skipped } from '../plan/difference';
import { approve, PlanOptions, Proposal, refusalsOf } from '../plan/gate';
import { machineKeySteps } from '../plan/nodes/machine-keys';
import { diff, diffOf, NodeSurvey, takeSurvey } from '../plan/survey';
import { SyncOptions, SyncResult } from '../plan/sync-options';
import { addonSteps, inventoryStep } from '../rollout/addon-steps';
import { kubeProxySteps, sharedSteps } from '../rollout/cluster-steps';
import { drainRefusals } from '../rollout/drain';
import { shortList, waitStep, workloads } from '../rollout/goals';
import {
  controllerChanges, heldBack, isControllerMissing, needsDrain, SyncContext, workerChanges,
} from '../rollout/node-steps';
import { restarting } from '../rollout/restart';
import { releaseStep, rollOut } from '../rollout/rollout';
import { settleChange } from '../rollout/transaction';
import { upgradeSteps } from '../rollout/upgrade';
import { Session } from '../session/session';
import { Plan, runSteps, Step, StepGroup } from '../session/steps';

/** Lets the changes end that a killed command has left on nodes. Until then their files say nothing certain. */
function settleSteps({ session, survey: { nodes } }: SyncContext): Step[] {
  return nodes.filter(({ facts }) => facts.hasOpenChange).map(({ vm }) => ({
    title: `Waiting for the change that an earlier command has left on ${vm.name}`,
    run: () => settleChange(session, vm),
  }));
}

/** The turns are listed late, because the changes before them can mend a node. */
function podMtuSteps(context: SyncContext): Plan {
  const { session, options } = context;
  const vms = withOldMtu(context).map(({ vm }) => vm);
  const steps = (): Promise<Plan> => rollOut(session, [restarting(session, vms, 'deployed')], options);
  return vms.length > 0 ? [{ title: `Giving the pods of ${shortList(vms)} their new MTU`, steps }] : [];
}

/** What all nodes share is stored only when every controller has shown that it works. */
async function settingSteps(context: SyncContext): Promise<Plan> {
  const { session, options, survey: { nodes, shared, machines = [], readmissions = [] } } = context;
  const sharedEdits = shared && heldBack(context).length === 0 ? shared.edits : [];
  const controllers = controllerChanges(context);
  const leftDrained = nodes.filter(({ node }) => node?.isDrainedByClient).map(({ vm }) => vm);
  return [
    ...sharedSteps(context, 'Letting the names of removed nodes register again', readmissions),
    ...await rollOut(session, controllers.ofBroken, options),
    // These come before the controllers store their copy of the settings, so that a failure leaves none behind.
    ...await kubeProxySteps(context),
    ...await rollOut(session, controllers.ofHealthy, options),
    ...sharedSteps(context, 'Storing the settings that kubeadm keeps for all nodes', sharedEdits),
    ...await rollOut(session, workerChanges(context), options),
    ...leftDrained.length > 0 ? [releaseStep(session, leftDrained, options)] : [],
    ...machineKeySteps(session, machines),
  ];
}

/** A node that starts again reads the MTU from flannel's addon, which a partial sync does not apply. */
function withOldMtu(context: SyncContext): NodeSurvey[] {
  const { nodes, addons, isPartial } = context.survey;
  return nodes.filter(({ vm, podMtu }) =>
    addons && !isPartial && podMtu.length > 0 && (vm.role === 'worker' || !isControllerMissing(context)));
}

function toUpgrade(context: SyncContext): NodeSurvey[] {
  if (isControllerMissing(context) || context.options.skipsUpgrade) return [];
  return context.survey.nodes.filter(({ upgrade }) => possible(upgrade).length > 0);
}

/** A drain that fails would leave the cluster half changed, and an upgrade of the control plane cannot be undone. */
function undrainable(context: SyncContext): Promise<string[]> {
  const { session, options, survey } = context;
  const drained = [
    ...survey.nodes.filter(node => needsDrain(node) && !heldBack(context).includes(node)),
    ...toUpgrade(context).filter(({ vm, node }) => node?.version !== vm.kubernetesVersion),
    ...withOldMtu(context),
  ];
  return drainRefusals(session, drained.map(({ vm }) => vm.name), options);
}

/** @param look looks at the cluster again after an upgrade; without it, no upgrade is planned */
async function stepsFor(
  context: SyncContext, skipsFinalWait: boolean, look?: () => Promise<SyncContext>,
): Promise<Plan> {
  const { session, options, survey: { addons, skipped, isPartial } } = context;
  const upgraded = toUpgrade(context).map(({ vm }) => vm.name);
  const seconds = stepSeconds(session, options);
  const isUpgrading = look && upgraded.length > 0;
  const ofAddons = addons && !isPartial && !isUpgrading ? addonSteps(context, addons) : [];
  // The addons wait too, because one may need an API that a new flag turns on.
  const ofUpgrade = isUpgrading ? [...await upgradeSteps(session, options, upgraded), {
    title: 'Making the changes that are meant for the new release',
    steps: async () => stepsFor(await look(), skipsFinalWait),
  }] : [];
  const steps = [
    ...await settingSteps(look ? { ...context, survey: beforeUpgrade(context.survey) } : context),
    ...ofUpgrade,
    ...ofAddons.length > 0 ? session.supply.imageSteps(context.survey.nodes.map(({ vm }) => vm)) : [],
    ...ofAddons.map(step => addons!.toInstall.length > 0 ? waitingForWebhooks(step, seconds) : step),
    ...isUpgrading ? [] : podMtuSteps(context),
  ];
  const mustRecord = addons && !addons.isRecorded && (steps.length > 0 || session.driver.appliesAddons);
  const [record, lateRecord] = mustRecord ? withSecondTurn(inventoryStep(context, addons)) : [];
  return [
    ...addons && !isPartial ? webhookSteps(controlPlaneOf(session), addons) : [],
    ...record ? [record] : [],
    ...steps,
    // The pods of a node that is off would be waited for in vain.
    ...ofAddons.length > 0 && skipped.length === 0 && !skipsFinalWait ? [waitStep(workloads(session), options)] : [],
    ...lateRecord ? [lateRecord] : [],
  ];
}

function resultOf(context: SyncContext, steps: string[]): SyncResult {
  const found = diffOf(context.survey);
  const reason = 'its change restarts something, and another controller is missing';
  const held = heldBack(context).map(({ vm }): Skipped => ({ name: vm.name, reason }));
  return { steps, remaining: { ...found, skipped: [...found.skipped, ...held] } };
}

/** The steps are listed only for changes that may be made, because the listing can itself wait for the API. */
async function proposalOf(context: SyncContext, listSteps: () => Promise<Plan>): Promise<Proposal> {
  const found = diffOf(context.survey);
  if (refusalsOf(found.differences).length > 0) return { ...found, steps: [] };
  const refusals = await undrainable(context);
  return { ...found, refusals, steps: refusals.length > 0 ? [] : await listSteps() };
}

/** Lists the steps of a sync, for a caller that holds the lock. `onSurvey` is told of each look at the cluster. */
export async function syncPlan(
  session: Session,
  // A deploy skips the final wait while the addons' pods may still lack the nodes that they are meant for.
  options: SyncOptions & SyncContext['options'] & { readonly skipsFinalWait?: boolean },
  { onPlan, onSurvey }: PlanOptions & { readonly onSurvey?: (context: SyncContext) => void } = {},
): Promise<Plan> {
  const look = async (isBrief?: boolean): Promise<SyncContext> => {
    const context = { session, options, survey: await takeSurvey(session, options, isBrief) };
    onSurvey?.(context);
    return context;
  };
  let first = await look();
  const { skipsFinalWait = false } = options;
  const settling = options.dryRun ? [] : settleSteps(first);
  if (settling.length > 0) {
    await approve({ ...diffOf(first.survey), steps: settling }, { onPlan });
    for (const { title } of settling) session.report(title);
    await Promise.all(settling.map(({ run }) => run()));
    first = await look();
  }
  const { steps, ...proposal } = await proposalOf(first, () => stepsFor(first, skipsFinalWait, look));
  await approve({ ...proposal, steps }, settling.length > 0 ? {} : { onPlan });
  let followUp: Plan = [];
  // A new file can be a patch that kubeadm reads, and a new proxy can bring a manifest within reach.
  const secondRound: StepGroup = {
    title: 'Making the changes that had to wait for the earlier ones',
    async isNeeded() {
      const second = await look(true);
      if (!first.survey.addons || diffOf(second.survey).differences.length === 0) return false;
      followUp = await stepsFor(await look(), skipsFinalWait, look);
      return followUp.length > 0;
    },
    steps: async () =>
      [...followUp, { title: 'Comparing the cluster with its description again', run: () => look(true) }],
  };
  return options.dryRun || steps.length === 0 ? steps : [...steps, secondRound];
}

export async function sync(session: Session, options: SyncOptions): Promise<SyncResult> {
  if (options.waitSeconds) await diff(session, options);
  let latest!: SyncContext;
  const plan = (): Promise<Plan> => syncPlan(session, options, { ...options, onSurvey: found => latest = found });
  const steps = await runSteps(session, 'sync', plan, { dryRun: options.dryRun });
  return resultOf(latest, steps);
}
