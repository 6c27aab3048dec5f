/* Adds to a diff what differs on the platform, which only a deploy changes. */

import { ClusterDiff, Difference } from './difference';
import { PLATFORM, platformChanges } from './platform-changes';
import { DiffOptions } from './sync-options';
import { controlPlaneOf } from '../kube/control-plane';
import { staleNodes } from '../observe/cluster';
import { ClientError, orElse, orError } from '../session/errors';
import { Session } from '../session/session';

async function askPlatform(session: Session): Promise<Difference[]> {
  const plan = await session.driver.plan();
  // A refusal can mean that Terraform's state or a permission is missing here, and then the rest of the plan is false.
  const refusals = [...plan.refusals, ...plan.silentHosts ?? []];
  if (refusals.length > 0) throw new ClientError(`a deploy would be refused: ${refusals.join(' ')}`);
  const known = [...session.description.vms, ...plan.vms.map(({ vm }) => vm)].map(({ name }) => name);
  // The diff says already if the API does not answer.
  const stale = plan.isFirst ? [] : await orElse(staleNodes(session, known), []);
  const differences = platformChanges({ ...plan, vms: [...plan.vms, ...stale] });
  const unsettled = differences.length > 0 ? []
    : await session.driver.manager?.unsettled(controlPlaneOf(session)) ?? [];
  if (unsettled.length > 0) throw new ClientError(`it is still waiting for ${unsettled.join(', ')}`);
  return differences.map(difference => ({ ...difference, obstacle: 'Run "virt-cluster deploy".' }));
}

/** @param compareInside runs while the platform plans */
export async function withPlatform(
  session: Session, compareInside: () => Promise<ClusterDiff>, options: DiffOptions,
): Promise<ClusterDiff> {
  if (options.skipPlatform) return compareInside();
  const planning = orError(askPlatform(session));
  // The plan must not outlive a failure, because Terraform holds the lock of its state.
  const [inside, found] = await Promise.all([compareInside().finally(() => planning), planning]);
  if (found instanceof ClientError) {
    const reason = found.message.replace(/\s+/g, ' ').replace(/[. ]*$/, '');
    return { ...inside, skipped: [...inside.skipped, { name: PLATFORM, reason }] };
  }
  const chosen = await Promise.all((options.nodes ?? []).map(async name => (await session.vm(name)).name));
  const wanted = chosen.length === 0 ? found : found
    .map(difference => ({ ...difference, nodes: difference.nodes.filter(name => chosen.includes(name)) }))
    .filter(({ nodes }) => nodes.length > 0);
  return { ...inside, differences: [...inside.differences, ...wanted] };
}
