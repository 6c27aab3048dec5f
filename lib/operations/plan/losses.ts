/* The gate that every command passes before it destroys data. */

import { ClusterDescription } from '../../description/cluster';
import { typedPath } from '../../util/paths';
import { DataLoss, LossKind } from '../session/deployer';
import { ClientError } from '../session/errors';

/** The command's flag that allows each kind of loss. */
export const LOSS_FLAGS: Record<LossKind, string> = {
  'data-disks': 'delete-data-disks',
  'local-volumes': 'delete-local-volumes',
  'controller-disk': 'replace-only-controller',
};

/** @param unrestored the snapshot of an unfinished replacement, which is about to be restored */
export function controllerLosses(
  { vms }: ClusterDescription, replaced: readonly string[], unrestored?: string,
): DataLoss[] {
  const controllers = vms.filter(({ role }) => role === 'controller');
  const [{ name: node }] = controllers;
  if (unrestored) {
    const what = `whatever the cluster holds now, by restoring ${typedPath(unrestored)} from an unfinished `
      + `replacement of ${node} (move that file away to do without it)`;
    return [{ kind: 'controller-disk', node, what }];
  }
  if (controllers.length > 1 || !replaced.includes(node)) return [];
  const what = `the disk of ${node}, the only controller (etcd is carried over in a snapshot, and every pod restarts)`;
  return [{ kind: 'controller-disk', node, what }];
}

/** A sentence for each kind of loss that has not been allowed. */
export function refusedLosses(losses: readonly DataLoss[], allowed: readonly LossKind[] = []): string[] {
  return [...new Set(losses.map(({ kind }) => kind))].filter(kind => !allowed.includes(kind)).map(kind => {
    const lost = losses.filter(loss => loss.kind === kind).map(({ what }) => what);
    return `This would destroy ${lost.join('; ')}. To allow that, give --${LOSS_FLAGS[kind]}.`;
  });
}

/** Throws unless the kind of each loss has been allowed. */
export function refuseLosses(losses: readonly DataLoss[], allowed?: readonly LossKind[]): void {
  const refusals = refusedLosses(losses, allowed);
  if (refusals.length > 0) throw new ClientError(refusals.join('\n'));
}

/** Throws if a platform is about to delete a disk that the plan did not list. */
export function requirePlanned(losses: readonly DataLoss[], planned: readonly DataLoss[]): void {
  const refused = losses.filter(loss => !planned.some(({ what }) => what === loss.what)).map(({ what }) => what);
  if (refused.length === 0) return;
  throw new ClientError(`This would now also delete ${refused.join(' and ')}. Deploy again to see the new plan`);
}
