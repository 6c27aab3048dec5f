/* The waits of a deploy. Each reports a line whenever a node says something new. */

import { DescribedVm } from '../../description/cluster';
import { DrainOptions } from '../kube/control-plane';
import { detailOf, statusLog } from '../observe/progress';
import { NodeStatus, nodeStatuses, waitForCluster } from '../observe/status';
import { ClientError } from '../session/errors';
import { until } from '../session/process';
import { Session } from '../session/session';
import { Step } from '../session/steps';

/** The default limit for a wait that includes a first boot, with its downloads. */
export const BOOT_SECONDS = 1800;
const MOST_NAMED = 6;

/** The VMs' names, for a step's title. */
export function namesOf(vms: readonly { readonly name: string }[]): string {
  const more = vms.length - MOST_NAMED;
  return vms.slice(0, MOST_NAMED).map(({ name }) => name).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** @param goal `joined` is enough for a node that a sync may yet have to mend */
export function awaitNodesStep(
  session: Session, vms: readonly DescribedVm[], goal: 'joined' | 'healthy', { timeoutSeconds }: DrainOptions,
): Step {
  const what = `${namesOf(vms)} to ${goal === 'joined' ? 'be in the cluster' : 'be healthy'}`;
  const isThere = ({ phase, isReady }: NodeStatus): boolean => goal === 'joined' ? phase === 'done' : isReady;
  return {
    title: `Waiting for ${what}`,
    run() {
      const log = statusLog(session.report);
      let awaited = vms.map(({ name }) => name);
      return until(what, timeoutSeconds ?? BOOT_SECONDS, async () => {
        const nodes = await nodeStatuses(session, awaited);
        log({ nodes, isReady: true, waitingFor: [] });
        const missing = nodes.filter(node => !isThere(node));
        awaited = missing.map(({ name }) => name);
        if (missing.length === 0) return true;
        const reasons = missing.slice(0, MOST_NAMED)
          .map(node => `${node.name} is ${detailOf(node) || 'still booting'}`);
        throw new ClientError(`${reasons.join('. ')}. Run this again to go on waiting, or give a node that cannot `
          + `recover a new disk with "${session.commandLine('node replace NODE')}"`, 'pending');
      });
    },
  };
}

export function awaitClusterStep(session: Session, { timeoutSeconds }: DrainOptions): Step {
  return {
    title: 'Waiting for the nodes, the pod network, DNS and the addons to be healthy',
    run: () => waitForCluster(session, timeoutSeconds ?? BOOT_SECONDS, statusLog(session.report)),
  };
}
