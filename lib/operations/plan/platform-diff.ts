/* Adds to a diff what differs on the platform, which only a deploy changes. */

import { staleNodes } from './deploy-survey';
import { ClusterDiff, Difference, keyOf } from './difference';
import { DiffOptions } from './sync-options';
import { controlPlaneOf } from '../kube/control-plane';
import { InfraPlan, VmAction } from '../session/deployer';
import { ClientError, orError } from '../session/errors';
import { Session } from '../session/session';

/** The name under which the platform is skipped, and the prop of its objects. */
export const PLATFORM = 'platform';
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
const WHOLE: Partial<Record<VmAction, Pick<Difference, 'from' | 'to'>>> = {
  create: { to: 'a new one' },
  start: { from: 'off', to: 'running' },
  delete: { from: 'not described' },
};

function differencesIn({ vms, objects, losses }: InfraPlan): Difference[] {
  const ofVms = new Map<string, Difference>();
  for (const { vm, edits } of vms) {
    for (const { action, prop, ...values } of edits) {
      const change = prop ? values : WHOLE[action];
      const difference = { prop: 'VMs', subject: prop ?? 'the VM', nodes: [], ...change, cost: COSTS[action] };
      const key = keyOf(difference);
      ofVms.set(key, { ...difference, nodes: [...ofVms.get(key)?.nodes ?? [], vm.name] });
    }
  }
  return [
    ...ofVms.values(),
    ...losses.map(({ node, what }) => ({ prop: 'VMs', subject: what, nodes: [node], cost: 'its data' })),
    ...objects.map(({ action, name, detail }) =>
      ({ prop: PLATFORM, subject: `${action} ${name}${detail ? `: ${detail}` : ''}`, nodes: [], cost: APPLY })),
  ].map(difference => ({ ...difference, isOnPlatform: true, obstacle: 'Run "virt-cluster deploy".' }));
}

async function askPlatform(session: Session): Promise<Difference[]> {
  const plan = await session.driver.plan();
  // A refusal can mean that Terraform's state or a permission is missing here, and then the rest of the plan is false.
  if (plan.refusals.length > 0) throw new ClientError(`a deploy would be refused: ${plan.refusals.join(' ')}`);
  const known = [...session.description.vms, ...plan.vms.map(({ vm }) => vm)].map(({ name }) => name);
  // The diff says already if the API does not answer.
  const stale = session.isManaged || plan.isFirst ? [] : await orError(staleNodes(session, known));
  const differences = differencesIn({ ...plan, vms: [...plan.vms, ...stale instanceof ClientError ? [] : stale] });
  const unsettled = differences.length > 0 ? []
    : await session.driver.manager?.unsettled(controlPlaneOf(session)) ?? [];
  if (unsettled.length > 0) throw new ClientError(`it is still waiting for ${unsettled.join(', ')}`);
  return differences;
}

export async function withPlatform(session: Session, inside: ClusterDiff, options: DiffOptions): Promise<ClusterDiff> {
  if (options.skipPlatform) return inside;
  const found = await orError(askPlatform(session));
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
