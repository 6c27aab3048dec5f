/* The steps that change nodes: controllers one at a time, then the first worker of each pool alone, then the rest. */

import { drainStep, uncordonStep } from './drain';
import { settleChange, startChange } from './transaction';
import { ADDONS_FOLDER } from '../../description/node-paths';
import { redact } from '../../util/redact';
import { API_SECONDS, controlPlaneOf, DrainOptions } from '../kube/control-plane';
import { controllerFaults, nodeFaults, untilHealthy } from '../observe/health';
import { Edit, restartsOf } from '../plan/difference';
import { compareMarks, MarkedNode } from '../plan/nodes/marks';
import { actionsOf, NodeChange } from '../plan/nodes/node-change';
import { NodeSurvey, Survey } from '../plan/survey';
import { ClientError, orError } from '../session/errors';
import { until } from '../session/process';
import { Session } from '../session/session';
import { Step } from '../session/steps';

/** How long a controller waits for the others to be healthy, as after the change of the one before it. */
const OTHERS_SECONDS = 120;
const WORKERS_AT_ONCE = 5;

export interface SyncContext {
  readonly session: Session;
  readonly survey: Survey;
  readonly options: DrainOptions;
}

export function possible(edits: readonly Edit[]): Edit[] {
  return edits.filter(edit => !edit.obstacle);
}

/** Until the cluster has an inventory, a controller's addon files are the only record of what the addons brought. */
function diskChangeOf({ survey }: SyncContext, { change }: NodeSurvey): NodeChange {
  const isAddonFile = ({ write, remove }: Edit): boolean => Boolean((write?.path ?? remove)?.startsWith(ADDONS_FOLDER));
  return { ...change, edits: possible(change.edits).filter(edit => survey.addons || !isAddonFile(edit)) };
}

export function needsDrain({ change, marks }: NodeSurvey): boolean {
  return actionsOf([...change.edits, ...marks]).includes('drain');
}

function isDisruptive(node: NodeSurvey): boolean {
  return needsDrain(node) || restartsOf(actionsOf(node.change.edits)).length > 0;
}

export function isControllerMissing({ session, survey }: SyncContext): boolean {
  const skipped = survey.skipped.map(({ name }) => name);
  return session.description.vms.some(({ name, role }) => role === 'controller' && skipped.includes(name));
}

/** The controllers whose change restarts something, and must therefore wait until every other one is back. */
export function heldBack(context: SyncContext): NodeSurvey[] {
  if (!isControllerMissing(context)) return [];
  return context.survey.nodes.filter(node => node.vm.role === 'controller' && isDisruptive(node));
}

/** Has the node make a change, and throws with its own error if it has not kept it. */
export async function transact({ session, survey }: SyncContext, node: NodeSurvey, change: NodeChange): Promise<void> {
  const { isSlow } = survey.desired;
  await startChange(session, { ...node, change, isSlow });
  const { state, error } = await settleChange(session, node.vm, isSlow);
  if (state === 'kept') return;
  const outcome = state === 'refused' ? 'could not prepare the change, and was not touched' : 'has undone the change';
  throw new ClientError(`${node.vm.name} ${outcome}, and sync has stopped there:\n${redact(error)}`);
}

function setMarks({ session }: SyncContext, { vm, entries, facts }: NodeSurvey): Promise<string> {
  const controlPlane = controlPlaneOf(session);
  return until(`the labels and taints of ${vm.name}`, API_SECONDS, async () => {
    const node: MarkedNode = JSON.parse(await controlPlane.kubectl(['get', 'node', vm.name, '--output=json']));
    const patch = JSON.stringify(compareMarks(entries, node, facts).patch);
    return controlPlane.kubectl(['patch', 'node', vm.name, '--type=merge', `--patch=${patch}`]);
  });
}

/** A controller whose own API server is down can be mended whatever the others do, if its etcd is left running. */
async function awaitOtherControllers({ session }: SyncContext, node: NodeSurvey): Promise<void> {
  const faultsOfOthers = (): Promise<string[]> => controllerFaults(session, node.vm.name);
  if ((await faultsOfOthers()).length === 0) return;
  const own = await nodeFaults(session, node.vm);
  const isDown = (part: string): boolean => own.some(fault => fault.startsWith(`${part}:`));
  if (isDown('kube-apiserver') && (isDown('etcd') || !actionsOf(node.change.edits).includes('restart-etcd'))) return;
  await untilHealthy(`the controllers other than ${node.vm.name}`, OTHERS_SECONDS, faultsOfOthers);
}

async function changeNode(context: SyncContext, node: NodeSurvey): Promise<void> {
  const { session, options } = context;
  const change = diskChangeOf(context, node);
  if (node.vm.role === 'controller' && isDisruptive(node)) await awaitOtherControllers(context, node);
  if (needsDrain(node)) await drainStep(session, node.vm.name, options).run();
  // These go first, because the files that follow are the only record of those that the node registered with.
  if (node.marks.length > 0) await setMarks(context, node);
  const failure = change.edits.length > 0 ? await orError(transact(context, node, change)) : undefined;
  if (needsDrain(node) || node.node?.isDrainedByClient) {
    const uncordon = uncordonStep(session, node.vm.name, options).run();
    await (failure ? orError(uncordon) : uncordon);
  }
  if (failure) throw failure;
}

function stepFor(context: SyncContext, nodes: NodeSurvey[]): Step {
  const restarts = restartsOf(nodes.flatMap(({ change }) => actionsOf(change.edits)));
  const verb = nodes.some(needsDrain) ? 'Draining and changing' : 'Changing';
  const names = nodes.map(({ vm }) => vm.name).join(', ');
  return {
    title: `${verb} ${names}${restarts.length > 0 ? `, with a restart of ${restarts.join(', ')}` : ''}`,
    async run() {
      // Every node is followed to its end, so that none is left waiting for a confirmation.
      const outcomes = await Promise.all(nodes.map(node => orError(changeNode(context, node))));
      const failure = outcomes.find(outcome => outcome instanceof ClientError);
      if (failure) throw failure;
    },
  };
}

function withWork(context: SyncContext, role: string): NodeSurvey[] {
  return context.survey.nodes.filter(node => node.vm.role === role
    && (diskChangeOf(context, node).edits.length > 0 || node.marks.length > 0 || node.node?.isDrainedByClient));
}

/** A change may be what mends a broken controller, and no other can be restarted before that. So those are apart. */
export async function controllerSteps(context: SyncContext): Promise<Record<'ofBroken' | 'ofHealthy', Step[]>> {
  const held = heldBack(context);
  const controllers = withWork(context, 'controller').filter(node => !held.includes(node));
  const isBroken = await Promise.all(controllers.map(async node =>
    isDisruptive(node) && (await nodeFaults(context.session, node.vm)).length > 0));
  const stepsOf = (broken: boolean): Step[] =>
    controllers.filter((_, index) => isBroken[index] === broken).map(node => stepFor(context, [node]));
  return { ofBroken: stepsOf(true), ofHealthy: stepsOf(false) };
}

export function workerSteps(context: SyncContext): Step[] {
  // A worker that is not Ready cannot show whether a change is good, so those come last.
  const workers = withWork(context, 'worker').sort((a, b) => Number(!a.node?.isReady) - Number(!b.node?.isReady));
  const firstOfPool = new Map(workers.toReversed().map(node => [node.vm.pool, node]));
  const goesAlone = (node: NodeSurvey): boolean => firstOfPool.get(node.vm.pool) === node || needsDrain(node);
  const rest = workers.filter(node => !goesAlone(node));
  const batches = Array.from({ length: Math.ceil(rest.length / WORKERS_AT_ONCE) },
    (_, index) => rest.slice(index * WORKERS_AT_ONCE, (index + 1) * WORKERS_AT_ONCE));
  return [...workers.filter(goesAlone).map(node => [node]), ...batches].map(nodes => stepFor(context, nodes));
}
