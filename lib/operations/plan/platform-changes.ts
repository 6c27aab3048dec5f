/* Turns what a platform reports, and the data that would be lost, into differences like any other. */

import { Difference, joinNodes } from './difference';
import { DataLoss, InfraPlan, VmAction, VmChange } from '../session/infra-plan';

/** The name under which the platform is skipped, and the prop of its objects. */
export const PLATFORM = 'platform';
export const VMS = 'VMs';
export const USERS_RESOURCES = 'your own resources';
/** The subject of a change that is about no one prop of a VM. */
export const WHOLE_VM = 'the VM';
/** The cost of what an apply changes without disturbing a running VM, such as the seed for its next root disk. */
export const APPLY = 'an apply';

const COSTS: Record<VmAction, string> = {
  create: 'a new VM',
  start: 'a start of the VM',
  update: APPLY,
  grow: 'a larger disk',
  restart: 'a drain and a restart of the VM',
  replace: 'a new disk',
  delete: 'a drain and the VM',
};

function vmChanges(vms: readonly VmChange[]): Difference[] {
  return joinNodes(vms.flatMap(({ vm, edits }) => edits.map(({ action, prop: subject = WHOLE_VM, from, to }) =>
    ({ prop: VMS, subject, nodes: [vm.name], from, to, cost: COSTS[action], action }))));
}

export function lossChanges(losses: readonly DataLoss[]): Difference[] {
  return losses
    .map(({ kind, node, what }) => ({ prop: VMS, subject: what, nodes: [node], cost: 'its data', destroys: kind }));
}

export function platformChanges({ vms, objects, losses }: Pick<InfraPlan, 'vms' | 'objects' | 'losses'>): Difference[] {
  const ofObjects = objects.map(({ action, name, detail, isUsers }): Difference => {
    const subject = detail ? `${name}: ${detail}` : name;
    return { prop: isUsers ? USERS_RESOURCES : PLATFORM, subject, nodes: [], cost: APPLY, action };
  });
  return [...vmChanges(vms), ...ofObjects, ...lossChanges(losses)].map(change => ({ ...change, isOnPlatform: true }));
}
