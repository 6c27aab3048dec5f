import { blockingBudgets, DrainCheck, drainObstacles } from '../kube/budgets';
import { controlPlaneOf, DrainOptions, KubeNode, STEP_SECONDS } from '../kube/control-plane';
import { ClientError, orError } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Step } from '../session/steps';

/** A drain waits for this long at a time, and then looks whether its node still lives. */
const ROUND_SECONDS = 30;
const TIMED_OUT = /timeout|deadline/i;

/** Whether the platform says that the VM does not run. Its Node stays Ready for about a minute after that. */
export async function isOff({ driver }: Session, name: string): Promise<boolean> {
  const vms = await orError(driver.vms());
  return !(vms instanceof ClientError) && vms.some(vm => vm.name === name && ['stopped', 'absent'].includes(vm.state));
}

/** Why these nodes could never be drained. A plan may be what brings the API back, and its drains then ask again. */
export async function drainRefusals(session: Session, names: readonly string[], check: DrainCheck): Promise<string[]> {
  const found = await orError(drainObstacles(controlPlaneOf(session).avoiding(names[0]), names, check));
  if (found instanceof ClientError) {
    if (found.kind === 'pending') return [];
    throw found;
  }
  const refusals = await mapFew([...found], async ([name, reasons]) =>
    reasons.length === 0 || await isOff(session, name) ? [] : reasons.map(why => `${name} cannot be drained. ${why}`));
  return refusals.flat();
}

async function refuseUndrainable(session: Session, names: readonly string[], options: DrainOptions): Promise<void> {
  const refusals = await drainRefusals(session, names, options);
  if (refusals.length > 0) throw new ClientError(refusals.join('\n'));
}

/** Evicts the pods of a cordoned node. Nothing could end those of a dead one, so its death ends the wait. */
async function evictPods(session: Session, name: string, options: DrainOptions): Promise<void> {
  const { force = false, timeoutSeconds = STEP_SECONDS } = options;
  const controlPlane = controlPlaneOf(session).avoiding(name);
  const seconds = Math.min(ROUND_SECONDS, timeoutSeconds);
  const flags = ['--ignore-daemonsets', '--delete-emptydir-data', `--force=${force}`, `--timeout=${seconds}s`];
  const rounds = until<{ refusal?: ClientError }>('its pods to end', timeoutSeconds, async () => {
    if (!(await controlPlane.node(name))?.isReady || await isOff(session, name)) return {};
    const outcome = await orError(controlPlane.kubectl(['drain', name, ...flags], { timeoutSeconds: seconds + 30 }));
    if (!(outcome instanceof ClientError)) return {};
    if (outcome.kind === 'pending' || TIMED_OUT.test(outcome.message)) throw outcome;
    return { refusal: outcome };
  });
  const result = await orError(rounds.then(({ refusal }) => refusal));
  if (!result) return;
  await orError(controlPlane.uncordon(name));
  const budgets = result.kind === 'pending' ? await orError(blockingBudgets(controlPlane, name)) : [];
  const cause = budgets instanceof ClientError || budgets.length === 0 ? result.message
    : `${budgets.join(' ')} Give the workload more replicas or room on other nodes, or loosen its budget`;
  throw new ClientError(`${name} could not be drained, and is left as it was: ${cause}`, result.kind);
}

/**
 * The step that moves the pods off a node. It is not needed for a node that has never registered.
 *
 * @param apiSeconds how long to wait for an API that an earlier step may have restarted
 */
export function drainStep(session: Session, name: string, options: DrainOptions, apiSeconds?: number): Step {
  const controlPlane = controlPlaneOf(session).avoiding(name);
  const findNode = async (): Promise<KubeNode | undefined> => {
    const nodes = await (apiSeconds ? until('the API', apiSeconds, () => controlPlane.nodes()) : controlPlane.nodes());
    return nodes.find(node => node.name === name);
  };
  return {
    title: `Draining ${name}`,
    isNeeded: async () => await findNode() !== undefined,
    async run() {
      const node = await findNode();
      if (!node) return;
      await refuseUndrainable(session, [name], options);
      await controlPlane.cordon(node).then(() => evictPods(session, name, options));
    },
  };
}

/**
 * The step that drains several nodes. All are cordoned first, so that no pod moves from one of them to another.
 * If one cannot be drained, all of them take pods again.
 */
export function drainTogetherStep(session: Session, vms: readonly { name: string }[], options: DrainOptions): Step {
  const names = vms.map(({ name }) => name);
  const controlPlane = controlPlaneOf(session).avoiding(names[0]);
  return {
    title: `Draining ${names.join(', ')}`,
    async run() {
      const nodes = (await controlPlane.nodes()).filter(({ name }) => names.includes(name));
      await refuseUndrainable(session, names, options);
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
export function uncordonStep(session: Session, name: string, { timeoutSeconds = STEP_SECONDS }: DrainOptions): Step {
  const controlPlane = controlPlaneOf(session).avoiding(name);
  return {
    title: `Letting ${name} take pods again`,
    run: () => until(`${name} to take pods again`, timeoutSeconds, () => controlPlane.uncordon(name).then(() => true)),
  };
}
