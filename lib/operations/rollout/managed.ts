/* Waits for a platform that makes and replaces the machines itself. */

import { BOOT_SECONDS } from './goals';
import { DescribedVm } from '../../description/cluster';
import { controlPlaneOf, DrainOptions } from '../kube/control-plane';
import { nodeActivity } from '../observe/progress';
import { nodeStatuses } from '../observe/status';
import { ClientError, orElse } from '../session/errors';
import { until } from '../session/process';
import { Session } from '../session/session';
import { Step } from '../session/steps';

/**
 * Tells how far each machine is meanwhile, because the manager knows nothing of an import or a download that fails.
 * @param awaited is given the machines that exist, and those that have been ready. Each entry completes "waiting for"
 */
function waitForPlatform(
  session: Session, seconds: number, awaited: (vms: readonly DescribedVm[], ready: Set<string>) => Promise<string[]>,
): Step {
  const ready = new Set<string>();
  const check = async (): Promise<boolean> => {
    const vms = await session.managedVms();
    const reason = (await awaited(vms, ready)).join(', ');
    if (!reason) return true;
    const unready = vms.map(({ name }) => name).filter(name => !ready.has(name));
    for (const node of unready.length > 0 ? await orElse(nodeStatuses(session, unready), []) : []) {
      if (node.isReady) ready.add(node.name);
      session.track(nodeActivity(node));
    }
    session.track({ kind: 'cluster', name: 'the platform', reason });
    throw new ClientError(`it still waits for ${reason}`, 'pending');
  };
  return { title: 'Waiting for the platform', run: () => until('the platform', seconds, check) };
}

export function settleStep(session: Session, { timeoutSeconds }: DrainOptions): Step {
  // A rollout boots one machine after the other.
  const seconds = timeoutSeconds ?? BOOT_SECONDS * session.description.vms.length;
  return waitForPlatform(session, seconds, () => session.driver.manager!.unsettled(controlPlaneOf(session)));
}

/** Must be made before the replacement is asked for, to know the new machine from the others. */
export async function replacementStep(session: Session, old: DescribedVm, options: DrainOptions): Promise<Step> {
  const earlier = (await session.managedVms()).map(({ name }) => name);
  return waitForPlatform(session, options.timeoutSeconds ?? BOOT_SECONDS, async (vms, ready) => [
    ...await session.driver.manager!.hasMachine(old) ? [`${old.name} to be drained and deleted`] : [],
    ...vms.some(({ name, pool }) => pool === old.pool && !earlier.includes(name) && ready.has(name))
      ? [] : [`a new machine of ${old.pool} to be ready`],
  ]);
}
