/* The losses that neither the platform nor the cluster reports. */

import { ClusterDescription } from '../../description/cluster';
import { typedPath } from '../../util/paths';
import { ClientError } from '../session/errors';
import { DataLoss } from '../session/infra-plan';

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

/** Throws if a platform is about to delete a disk that the plan did not list. */
export function requirePlanned(losses: readonly DataLoss[], planned: readonly DataLoss[]): void {
  const refused = losses.filter(loss => !planned.some(({ what }) => what === loss.what)).map(({ what }) => what);
  if (refused.length === 0) return;
  throw new ClientError(`This would now also delete ${refused.join(' and ')}. Deploy again to see the new plan`);
}
