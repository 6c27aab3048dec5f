import { brokenAmong, shortList } from './goals';
import { Vms } from './turns';
import { DescribedVm } from '../../description/cluster';
import { blockingBudgets, DrainCheck, drainObstacles } from '../kube/budgets';
import { controlPlaneOf, DrainOptions, KubeNode, stepSeconds } from '../kube/control-plane';
import { ClientError, orElse, orError } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Step } from '../session/steps';

/** A drain waits for this long at a time, and then looks whether its node still lives. */
const ROUND_SECONDS = 30;
const TIMED_OUT = /timeout|deadline/i;

/** The VMs that do not run, as far as the platform says. The Node of one stays Ready for about a minute after that. */
export async function offVms({ driver }: Session): Promise<string[]> {
  return (await orElse(driver.vms(), [])).filter(vm => ['stopped', 'absent'].includes(vm.state)).map(vm => vm.name);
}

/** Why these nodes could never be drained. A plan may be what brings the API back, and its drains then ask again. */
export async function drainRefusals(session: Session, names: readonly string[], check: DrainCheck): Promise<string[]> {
  const found = await orError(drainObstacles(controlPlaneOf(session).avoiding(names[0]), names, check));
  if (found instanceof ClientError) {
    if (found.kind === 'pending') return [];
    throw found;
  }
  const refused = [...found].filter(([, reasons]) => reasons.length > 0);
  const off = refused.length > 0 ? await offVms(session) : [];
  return refused.flatMap(([name, reasons]) =>
    off.includes(name) ? [] : reasons.map(why => `${name} cannot be drained. ${why}`));
}

/** Evicts the pods of a cordoned node. Nothing could end those of a dead one, so its death ends the wait. */
async function evictPods(session: Session, name: string, options: DrainOptions): Promise<void> {
  const { force = false, timeoutSeconds = stepSeconds(session) } = options;
  const controlPlane = controlPlaneOf(session).avoiding(name);
  const seconds = Math.min(ROUND_SECONDS, timeoutSeconds);
  const flags = ['--ignore-daemonsets', '--delete-emptydir-data', `--force=${force}`, `--timeout=${seconds}s`];
  const rounds = until<{ refusal?: ClientError }>('its pods to end', timeoutSeconds, async () => {
    if (!(await controlPlane.node(name))?.isReady || (await offVms(session)).includes(name)) return {};
    const outcome = await orError(controlPlane.kubectl(['drain', name, ...flags], { timeoutSeconds: seconds + 30 }));
    if (!(outcome instanceof ClientError)) return {};
    if (outcome.kind === 'pending' || TIMED_OUT.test(outcome.message)) throw outcome;
    return { refusal: outcome };
  });
  const result = await orError(rounds.then(({ refusal }) => refusal));
  if (!result) return;
  const budgets = result.kind === 'pending' ? await orElse(blockingBudgets(controlPlane, name), []) : [];
  const cause = budgets.length === 0 ? result.message
    : `${budgets.join(' ')} Give the workload more replicas or room on other nodes, or loosen its budget`;
  throw new ClientError(`${name} could not be drained, and is left as it was: ${cause}`, result.kind);
}

/**
 * The step that moves the pods off some nodes. All are cordoned first, so that no pod moves from one of them to
 * another. If one cannot be drained, all of them take pods again. A node that has never registered is passed over.
 *
 * @param apiSeconds how long to wait for an API that an earlier step may have restarted
 */
export function drainStep(session: Session, vms: Vms, options: DrainOptions, apiSeconds?: number): Step {
  const names = vms.map(({ name }) => name);
  const controlPlane = controlPlaneOf(session).avoiding(names[0]);
  return {
    title: `Draining ${shortList(vms)}`,
    async run() {
      const all = await (apiSeconds ? until('the API', apiSeconds, () => controlPlane.nodes()) : controlPlane.nodes());
      const nodes = all.filter(({ name }) => names.includes(name));
      const refusals = await drainRefusals(session, nodes.map(({ name }) => name), options);
      if (refusals.length > 0) throw new ClientError(refusals.join('\n'));
      try {
        for (const node of nodes) await controlPlane.cordon(node);
        for (const { name } of nodes) await evictPods(session, name, options);
      } catch (error) {
        for (const { name } of nodes) await orError(controlPlane.uncordon(name));
        throw error;
      }
    },
  };
}

/** The step that undoes `drainStep`. A node that the user has cordoned stays cordoned. */
export function uncordonStep(session: Session, vms: Vms, options: DrainOptions): Step {
  const timeoutSeconds = stepSeconds(session, options);
  const uncordon = ({ name }: DescribedVm): Promise<boolean> => until(`${name} to take pods again`, timeoutSeconds,
    () => controlPlaneOf(session).avoiding(name).uncordon(name).then(() => true));
  return { title: `Letting ${shortList(vms)} take pods again`, run: () => mapFew(vms, uncordon) };
}

/** The nodes that this command or an earlier one has drained, and not the user. */
export function drainedAmong(vms: Vms, nodes: readonly KubeNode[]): Vms {
  const drained = new Set(nodes.filter(node => node.isDrainedByClient).map(({ name }) => name));
  return vms.filter(({ name }) => drained.has(name));
}

/** Uncordons those of these drained nodes that are healthy, and returns them. */
export async function releaseNodes(session: Session, vms: Vms): Promise<Vms> {
  const broken = await brokenAmong(session, vms);
  const released = vms.filter(({ name }) => !broken.includes(name));
  for (const { name } of released) await controlPlaneOf(session).uncordon(name);
  return released;
}
