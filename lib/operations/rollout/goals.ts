/* What a command can wait for, and the one step that does so. */

import { DescribedVm } from '../../description/cluster';
import { listSome } from '../../util/short-list';
import { controlPlaneOf, DrainOptions, stepSeconds } from '../kube/control-plane';
import { readmit } from '../kube/removed-nodes';
import { AddonWatch } from '../observe/addon-health';
import { clusterFaults, faultsOfNodes, nodeFaults } from '../observe/health';
import { addonActivity, detailOf, nodeActivity } from '../observe/progress';
import { nodeStatuses } from '../observe/status';
import { ClientError, orElse } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Step } from '../session/steps';

/** The default limit for a wait that includes a first boot, with its downloads. */
export const BOOT_SECONDS = 1800;
const MOST_NAMED = 6;

export interface Goal {
  /** Completes "waiting for". */
  readonly what: string;
  /** The limit if the user has given none. */
  readonly seconds: number;
  /** What the user can do once the time is up. */
  readonly remedy?: string;
  /** What is still wrong. */
  faults(): Promise<string[]>;
}

/** The VMs' names as text, cut short for a step's title. */
export function shortList(vms: readonly { readonly name: string }[]): string {
  return listSome(vms.map(({ name }) => name), MOST_NAMED);
}

/** One with the limit of any step. */
export function usualGoal(session: Session, what: string, faults: Goal['faults']): Goal {
  return { what, faults, seconds: stepSeconds(session) };
}

export function waitStep({ what, faults, seconds, remedy }: Goal, { timeoutSeconds }: DrainOptions): Step {
  const check = async (): Promise<true> => {
    const found = await faults();
    if (found.length === 0) return true;
    throw new ClientError(found.join('; ') + (remedy ? `. ${remedy}` : ''), 'pending');
  };
  return { title: `Waiting for ${what}`, run: () => until(what, timeoutSeconds ?? seconds, check) };
}

export async function brokenAmong(session: Session, vms: readonly DescribedVm[]): Promise<string[]> {
  const faults = await mapFew(vms, vm => nodeFaults(session, vm));
  return vms.filter((_, index) => faults[index].length > 0).map(({ name }) => name);
}

export function healthy(
  session: Session, vms: readonly DescribedVm[], faultsOf?: (vm: DescribedVm) => Promise<string[]>,
): Goal {
  return usualGoal(session, `${shortList(vms)} to be healthy`, () => faultsOfNodes(session, vms, faultsOf));
}

/**
 * For nodes that may be at their first boot. It tells how far each one is.
 * @param stage `joined` is enough for a node that a sync may yet have to mend
 */
export function booted(session: Session, vms: readonly DescribedVm[], stage: 'joined' | 'healthy'): Goal {
  let awaited = vms.map(({ name }) => name);
  return {
    what: `${shortList(vms)} to ${stage === 'joined' ? 'be in the cluster' : 'be healthy'}`,
    seconds: BOOT_SECONDS,
    remedy: 'Run this again to go on waiting, or give a node that cannot recover a new disk with '
      + `"${session.commandLine('node replace NODE')}"`,
    async faults() {
      const nodes = await nodeStatuses(session, awaited);
      const missing = nodes.filter(({ phase, isReady }) => stage === 'joined' ? phase !== 'done' : !isReady);
      nodes.forEach(node =>
        session.track({ ...nodeActivity(node), outcome: missing.includes(node) ? undefined : 'done' }));
      awaited = missing.map(({ name }) => name);
      // One may have the name of a node that was removed, and the API may have come back only now.
      await readmit(session, awaited);
      return missing.slice(0, MOST_NAMED).map(node => `${node.name} is ${detailOf(node) || 'still booting'}`);
    },
  };
}

/** A Node is Ready before its pods can reach any other. */
export function podNetwork(session: Session): Goal {
  return usualGoal(session, 'etcd, the pod network and DNS', () => clusterFaults(session, { withAddons: false }));
}

export function workloads(session: Session): Goal {
  return {
    what: 'the pod network, DNS and the addons\' workloads',
    seconds: stepSeconds(session),
    async faults() {
      // After an error the check of the cluster asks again, and reports it.
      const addons = await orElse(new AddonWatch(session, controlPlaneOf(session)).look(), undefined);
      addons?.forEach(addon => session.track(addonActivity(addon)));
      return clusterFaults(session, { addons });
    },
  };
}
