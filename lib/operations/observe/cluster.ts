/* Asks each node and the API once, all at the same time, for the plain data that every diff and plan is made from. */

import { GuestDisk, guestDisksIn } from './file-systems';
import { NodeReport, reportIn } from './health';
import { inspectNode, NodeFacts } from './inspect';
import { DescribedVm } from '../../description/cluster';
import { DesiredState, Entry } from '../../description/desired-state';
import { ControlPlane, controlPlaneOf, NodeObject } from '../kube/control-plane';
import { LiveObject } from '../kube/objects';
import { shutOutAmong } from '../kube/removed-nodes';
import { ClientError, isIncurable, orError } from '../session/errors';
import { mapFew } from '../session/process';
import { Session } from '../session/session';

export const KUBE_PROXY_PODS = ['--namespace=kube-system', '--selector=k8s-app=kube-proxy'];

export interface InspectedNode {
  readonly vm: DescribedVm;
  /** What it is meant to have. */
  readonly entries: readonly Entry[];
  readonly facts: NodeFacts;
  /** The same as `status` and `wait` read. */
  readonly health: NodeReport;
  readonly disks: GuestDisk[];
}

export interface ObservedApi {
  readonly nodes: Map<string, NodeObject>;
  readonly kubeProxyPods: LiveObject[];
}

export interface Observation {
  /** Those that have answered, with the controllers first. Not all of them need have joined. */
  readonly nodes: InspectedNode[];
  readonly silent: { readonly vm: DescribedVm; readonly error: ClientError }[];
  readonly api: ObservedApi | ClientError;
  /** A controller's facts with the settings that all nodes share. Undefined if only some nodes were asked for. */
  readonly shared?: NodeFacts;
  /** The nodes that have answered, and that may not register because they were removed. */
  readonly shutOut: string[];
}

export function listKubeProxyPods(controlPlane: ControlPlane): Promise<LiveObject[]> {
  return controlPlane.list('pods', ...KUBE_PROXY_PODS);
}

async function observeApi(controlPlane: ControlPlane, { nodes: described }: DesiredState): Promise<ObservedApi> {
  const [nodes, kubeProxyPods] = described.size === 0 ? [[], []]
    : await Promise.all([controlPlane.list<NodeObject>('nodes'), listKubeProxyPods(controlPlane)]);
  return { nodes: new Map(nodes.map(node => [node.metadata.name, node] as const)), kubeProxyPods };
}

/** The first controller was asked for the shared settings with the rest. If it is off, another is asked now. */
async function sharedFacts(session: Session, nodes: InspectedNode[]): Promise<NodeFacts | undefined> {
  const controller = nodes.find(({ vm, facts }) => vm.role === 'controller' && facts.hasJoined);
  if (!controller || controller.facts.get('rendered', 'kubeadm.out') !== undefined) return controller?.facts;
  return inspectNode(session, controller.vm, controller.entries, true);
}

/** @param chosen the names of the only nodes to ask; with none, all are asked */
export async function observeCluster(
  session: Session, desired: DesiredState, chosen: readonly string[],
): Promise<Observation> {
  const isPartial = chosen.length > 0;
  const vms = session.description.vms
    .filter(({ name }) => desired.nodes.has(name) && (!isPartial || chosen.includes(name)));
  const inspect = async (vm: DescribedVm): Promise<InspectedNode | Observation['silent'][number]> => {
    const entries = desired.nodes.get(vm.name)!;
    const facts = await orError(inspectNode(session, vm, entries, vm === vms[0] && !isPartial));
    if (facts instanceof ClientError && isIncurable(facts)) throw facts;
    if (facts instanceof ClientError) return { vm, error: facts };
    const health = reportIn(session, facts.get('node', 'health') ?? '');
    return { vm, entries, facts, health, disks: guestDisksIn(facts.get('node', 'file-systems') ?? '') };
  };
  const controlPlane = controlPlaneOf(session);
  const [answers, api] = await Promise.all([mapFew(vms, inspect), orError(observeApi(controlPlane, desired))]);
  const [nodes, silent] = [answers.filter(answer => 'facts' in answer), answers.filter(answer => 'error' in answer)];
  if (api instanceof ClientError) return { nodes, silent, api, shutOut: [] };
  const [shared, shutOut] = await Promise.all([
    isPartial ? undefined : sharedFacts(session, nodes),
    shutOutAmong(controlPlane, nodes.map(({ vm }) => vm.name).filter(name => !api.nodes.has(name))),
  ]);
  return { nodes, silent, api, shared, shutOut };
}
