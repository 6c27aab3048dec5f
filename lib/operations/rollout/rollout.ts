/*
 * Takes changes to nodes in turn. A turn is a check, a drain, the change, a wait and an uncordon, and the first failure
 * ends the command. A node that a turn has broken stays drained, which keeps a second run from going any further.
 */

import { briefly, CheckOptions, checkTurn } from './checks';
import { drainedAmong, drainStep, offVms, releaseNodes, uncordonStep } from './drain';
import { brokenAmong, healthy, podNetwork, shortList, waitStep } from './goals';
import { Change, Condition, isInPlace, takesDown, Turn, turnsOf, Vms } from './turns';
import { DescribedVm } from '../../description/cluster';
import { API_SECONDS, controlPlaneOf, DrainOptions, stepSeconds } from '../kube/control-plane';
import { nodeFaults } from '../observe/health';
import { ClientError, orElse, orError } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Plan, Step } from '../session/steps';

export interface RolloutOptions extends CheckOptions {
  /** Ends each turn only when etcd, the pod network and DNS are healthy. That needs every other node to be up. */
  readonly awaitsPodNetwork?: boolean;
}

/** A controller that is no longer described cannot be asked. etcd can spare a healthy one once the others have left. */
async function withoutHealthyMember(session: Session, vms: Vms): Promise<string[]> {
  const names = vms.filter(({ role }) => role === 'controller').map(({ name }) => name);
  const members = names.length > 0 ? await controlPlaneOf(session).members() : [];
  return names.filter(name => !members.some(member => member.name === name && member.isHealthy));
}

async function conditionOf(session: Session, changes: readonly Change[]): Promise<Condition> {
  // The order is no question for a single node, and one that is dead would take long to ask.
  if (changes.flatMap(({ vms }) => vms).length === 1 && !changes.some(isInPlace)) {
    return { broken: new Set(), drained: new Set() };
  }
  const [nodes, ...broken] = await Promise.all([
    orElse(controlPlaneOf(session).nodes(), []),
    ...changes.filter(({ impact }) => impact !== 'none')
      .map(({ impact, vms }) => (impact === 'remove' ? withoutHealthyMember : brokenAmong)(session, vms)),
  ]);
  const leaving = changes.flatMap(({ impact, vms }) => impact === 'remove' ? vms.map(({ name }) => name) : []);
  const notReady = nodes.filter(({ name, isReady }) => !isReady && !leaving.includes(name)).map(({ name }) => name);
  return {
    broken: new Set([...broken.flat(), ...notReady]),
    drained: new Set(nodes.filter(node => node.isDrainedByClient).map(({ name }) => name)),
  };
}

/** After a failure, cordons a node that the change has broken, and uncordons one that has put itself back. */
async function markOutcome(session: Session, vm: DescribedVm, change: Change, before: Condition): Promise<void> {
  const controlPlane = controlPlaneOf(session).avoiding(vm.name);
  const uncordon = (): Promise<true> => controlPlane.uncordon(vm.name).then(() => true);
  const isItsOwnFault = before.broken.has(vm.name) && !before.drained.has(vm.name);
  if (isItsOwnFault || (await nodeFaults(session, vm)).length === 0) {
    if (change.undoesItself && takesDown(change)) await until('the API', API_SECONDS, uncordon);
    return;
  }
  const node = await controlPlane.node(vm.name);
  if (node) await controlPlane.cordon(node);
  session.report(`${vm.name} is not healthy, so it takes no new pods, and the change goes no further until it is.`);
}

function turnSteps(session: Session, turn: Turn, before: Condition, options: RolloutOptions): Plan {
  const { vms, change, change: { impact } } = turn;
  const marking = (step: Plan[number]): Plan[number] => !isInPlace(change) || !('run' in step) ? step : {
    ...step,
    run: () => step.run().catch(async error => {
      await mapFew(vms, vm => orError(markOutcome(session, vm, change, before)));
      throw error;
    }),
  };
  // The cluster does without a VM that is off already, and may have no API until it is back.
  const runs = async (): Promise<boolean> => {
    const off = await offVms(session);
    return vms.some(({ name }) => !off.includes(name));
  };
  const ifRunning = (step: Step): Step => impact === 'reboot' ? { ...step, isNeeded: runs } : step;
  const check = {
    title: `Checking that the cluster can do without ${shortList(vms)}`,
    run: () => checkTurn(session, turn, options),
  };
  // The others of a pool follow its first node, so a change that takes none down is checked only before that.
  const needsCheck = takesDown(change) ? impact !== 'remove' || vms[0].role === 'controller'
    : impact !== 'none' && vms.length === 1;
  const apiSeconds = isInPlace(change) ? stepSeconds(session, options) : undefined;
  const keepsNode = impact !== 'replace' && impact !== 'remove';
  return [
    ...needsCheck ? [ifRunning(check)] : [],
    ...change.before?.(vms) ?? [],
    ...takesDown(change) ? [ifRunning(drainStep(session, vms, options, apiSeconds))] : [],
    ...[...change.steps(vms), ...change.goal ? [waitStep(change.goal(vms), options)] : []].map(marking),
    ...change.after?.(vms) ?? [],
    ...keepsNode && takesDown(change) ? [uncordonStep(session, vms, options)] : [],
  ];
}

/** The steps that make these changes, of which no two may have a node in common. */
export async function rollOut(session: Session, wanted: readonly Change[], options: RolloutOptions): Promise<Plan> {
  const changes = wanted.filter(({ vms }) => vms.length > 0);
  if (changes.length === 0) return [];
  const before = await conditionOf(session, changes);
  const turns = turnsOf(changes, session.description.vms, before);
  // While another node is still broken, so is the pod network.
  const lastBroken = turns.findLastIndex(({ vms }) => vms.some(({ name }) => before.broken.has(name)));
  return turns.flatMap((turn, index) => [
    ...turnSteps(session, turn, before, options),
    ...options.awaitsPodNetwork && index >= lastBroken ? [waitStep(podNetwork(session), options)] : [],
  ]);
}

/** The step for nodes that an earlier command has left drained. One that stays broken is only reported. */
export function releaseStep(session: Session, vms: Vms, options: DrainOptions): Step {
  const run = async (): Promise<void> => {
    const drained = drainedAmong(vms, await until('the API', API_SECONDS, () => controlPlaneOf(session).nodes()));
    const failure = await orError(waitStep(healthy(session, drained), briefly(options)).run());
    if (failure instanceof ClientError) session.report(`${failure.message}. Until then it stays drained.`);
    await until('the API', API_SECONDS, () => releaseNodes(session, drained));
  };
  return { title: `Letting ${shortList(vms)} take pods again`, run };
}
