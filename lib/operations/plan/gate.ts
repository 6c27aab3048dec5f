/* The gate that every command passes, under the lock, before it changes anything. */

import { ClusterDiff, Difference } from './difference';
import { lossChanges, platformChanges } from './platform-changes';
import { DescribedVm } from '../../description/cluster';
import { ClientError, orError } from '../session/errors';
import { DataLoss, LossKind, VmAction } from '../session/infra-plan';
import { mapFew } from '../session/process';
import { Plan } from '../session/steps';

/** The command's flag that allows each kind of loss. */
export const LOSS_FLAGS: Record<LossKind, string> = {
  'data-disks': 'delete-data-disks',
  'local-volumes': 'delete-local-volumes',
  'controller-disk': 'replace-only-controller',
};

/** What a command is about to do. It removes each of the differences that has no obstacle. */
export interface ChangePlan extends ClusterDiff {
  /** Whether there is such a difference. */
  readonly hasChanges: boolean;
  /** Why nothing will be changed, such as a smaller disk, or a loss that has not been allowed. */
  readonly refusals: readonly string[];
  /** What the user should know before agreeing. */
  readonly warnings: readonly string[];
  /** The titles of the steps. */
  readonly steps: readonly string[];
}

/** How to approve a plan. */
export interface PlanOptions {
  /**
   * Is called with the plan before anything is changed, also if the plan is refused, and can stop the command by
   * throwing. The cluster's lock is held meanwhile, so that no other command outdates the plan.
   * @default - the plan is carried out
   */
  readonly onPlan?: (plan: ChangePlan) => void | Promise<void>;
}

/** How to approve a plan that can destroy data. */
export interface LossOptions extends PlanOptions {
  /**
   * The kinds of data that may be destroyed. A plan that would destroy any other is refused.
   * @default - none
   */
  readonly allowedLosses?: readonly LossKind[];
}

/** What a command has chosen to do, with the refusals that are its own. */
export interface Proposal extends Partial<Omit<ChangePlan, 'hasChanges' | 'steps'>> {
  readonly differences: Difference[];
  readonly steps: Plan;
}

/** Why these changes may not be made: some are impossible, or destroy a kind of data that has not been allowed. */
export function refusalsOf(differences: readonly Difference[], allowed: readonly LossKind[] = []): string[] {
  const impossible = differences.filter(({ cost }) => cost === 'refused');
  const kinds = new Set(differences.flatMap(({ destroys }) => destroys ?? []));
  const ofLosses = [...kinds].filter(kind => !allowed.includes(kind)).map(kind => {
    const lost = differences.filter(({ destroys }) => destroys === kind).map(({ subject }) => subject);
    return `This would destroy ${lost.join('; ')}. To allow that, give --${LOSS_FLAGS[kind]}.`;
  });
  return [...impossible.map(({ prop, obstacle }) => `${prop}: ${obstacle}`), ...ofLosses];
}

/** For a step that is about to destroy data, since a node can have got some after the plan was made. */
export function refuseLosses(losses: readonly DataLoss[], allowed?: readonly LossKind[]): void {
  const refusals = refusalsOf(lossChanges(losses), allowed);
  if (refusals.length > 0) throw new ClientError(refusals.join('\n'));
}

/** A step that cannot tell yet whether it is needed is listed. */
async function titlesOf(steps: Plan): Promise<string[]> {
  const answers = await mapFew(steps, async step => step.isNeeded && orError(step.isNeeded()));
  return steps.filter((_, index) => answers[index] !== false).map(({ title }) => title);
}

/** Makes the plan and hands it to `onPlan`. Throws if it is refused, except in a dry run. */
export async function approve(
  proposal: Proposal, { allowedLosses, onPlan, dryRun }: LossOptions & { readonly dryRun?: boolean },
): Promise<ChangePlan> {
  const { differences, skipped = [], scope, warnings = [] } = proposal;
  const refusals = [...new Set([...proposal.refusals ?? [], ...refusalsOf(differences, allowedLosses)])];
  const hasChanges = differences.some(({ obstacle }) => !obstacle);
  const steps = await titlesOf(proposal.steps);
  const plan = { hasChanges, differences, skipped, scope, refusals, warnings, steps };
  await onPlan?.(plan);
  if (refusals.length > 0 && !dryRun) throw new ClientError(['Nothing was changed.', ...refusals].join('\n'));
  return plan;
}

/**
 * The same for a command that acts on one VM, whether or not that differs from its description. Returns the steps.
 *
 * @param propose is called again after `onPlan`, because while a user is asked a controller can die, or a volume come
 */
export async function approveForVm(
  vm: DescribedVm, action: VmAction, { allowedLosses, onPlan }: LossOptions,
  propose: () => Promise<{ steps: Plan; losses?: readonly DataLoss[] }>,
): Promise<Plan> {
  const { steps, losses = [] } = await propose();
  const differences = platformChanges({ vms: [{ vm, edits: [{ action }] }], objects: [], losses });
  await approve({ differences, steps }, { allowedLosses, onPlan });
  return onPlan ? approveForVm(vm, action, { allowedLosses }, propose) : steps;
}
