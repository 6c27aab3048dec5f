/* The changes that a sync makes inside the nodes. */

import { shortList } from './goals';
import { settleChange, startChange } from './transaction';
import { Change, Impact } from './turns';
import { ADDONS_FOLDER } from '../../description/node-paths';
import { redact } from '../../util/redact';
import { API_SECONDS, controlPlaneOf, DrainOptions } from '../kube/control-plane';
import { NodeObject } from '../kube/shapes';
import { Edit, possible, restartsOf } from '../plan/difference';
import { compareMarks } from '../plan/nodes/marks';
import { actionsOf, NodeChange } from '../plan/nodes/node-change';
import { NodeSurvey, Survey } from '../plan/survey';
import { ClientError } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Step } from '../session/steps';

export interface SyncContext {
  readonly session: Session;
  readonly survey: Survey;
  /** A deploy skips the upgrade where it only mounts a node's new disks, because the controllers must go first. */
  readonly options: DrainOptions & { readonly skipsUpgrade?: boolean };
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
export async function transact({ session }: SyncContext, node: NodeSurvey, change: NodeChange): Promise<void> {
  const downloads = actionsOf(change.edits).some(action => /^install-(containerd|runc|cni)|^pull-/.test(action));
  const { state, error } = await session.supply.during(downloads ? [node.vm] : [], async () => {
    await startChange(session, { ...node, change });
    return settleChange(session, node.vm);
  });
  if (state === 'kept') return;
  const outcome = state === 'refused' ? 'could not prepare the change, and was not touched' : 'has undone the change';
  throw new ClientError(`${node.vm.name} ${outcome}, and sync has stopped there:\n${redact(error)}`);
}

function setMarks({ session }: SyncContext, { vm, entries, facts }: NodeSurvey): Promise<string> {
  const controlPlane = controlPlaneOf(session);
  return until(`the labels and taints of ${vm.name}`, API_SECONDS, async () => {
    const node: NodeObject = JSON.parse(await controlPlane.kubectl(['get', 'node', vm.name, '--output=json']));
    return controlPlane.patch('node', vm.name, compareMarks(entries, node, facts).patch);
  });
}

function impactOf(node: NodeSurvey): Impact {
  return needsDrain(node) ? 'drain' : isDisruptive(node) ? 'restart' : 'none';
}

async function changeNode(context: SyncContext, node: NodeSurvey): Promise<void> {
  const change = diskChangeOf(context, node);
  // These go first, because the files that follow are the only record of those that the node registered with.
  if (node.marks.length > 0) await setMarks(context, node);
  if (change.edits.length > 0) await transact(context, node, change);
}

function changeStep(context: SyncContext, nodes: NodeSurvey[]): Step {
  const restarts = restartsOf(nodes.flatMap(({ change }) => actionsOf(change.edits)));
  const cost = restarts.length > 0 ? `, with a restart of ${restarts.join(', ')}` : '';
  return {
    title: `Changing ${shortList(nodes.map(({ vm }) => vm))}${cost}`,
    // Every node is followed to its end, so that none is left waiting for a confirmation.
    run: () => mapFew(nodes, node => changeNode(context, node)),
  };
}

/** A node finds out by itself whether it is back. */
function nodeChanges(context: SyncContext, nodes: readonly NodeSurvey[]): Change[] {
  const byName = new Map(nodes.map(node => [node.vm.name, node]));
  return [...new Set(nodes.map(impactOf))].map(impact => ({
    vms: nodes.filter(node => impactOf(node) === impact).map(({ vm }) => vm),
    impact,
    undoesItself: true,
    sparesEtcd: ({ name }) => !actionsOf(byName.get(name)!.change.edits).includes('restart-etcd'),
    steps: vms => [changeStep(context, vms.map(({ name }) => byName.get(name)!))],
  }));
}

function withWork(context: SyncContext, role: string): NodeSurvey[] {
  return context.survey.nodes
    .filter(node => node.vm.role === role && diskChangeOf(context, node).edits.length + node.marks.length > 0);
}

/** A change may be what mends a broken controller, and no other can be restarted before that. So those are apart. */
export function controllerChanges(context: SyncContext): Record<'ofBroken' | 'ofHealthy', Change[]> {
  const held = heldBack(context);
  const controllers = withWork(context, 'controller').filter(node => !held.includes(node));
  const broken = controllers.filter(node => isDisruptive(node) && node.health.faults.length > 0);
  const changesOf = (isBroken: boolean): Change[] =>
    nodeChanges(context, controllers.filter(node => broken.includes(node) === isBroken));
  return { ofBroken: changesOf(true), ofHealthy: changesOf(false) };
}

export function workerChanges(context: SyncContext): Change[] {
  return nodeChanges(context, withWork(context, 'worker'));
}
