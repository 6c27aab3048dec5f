/* Looks at the nodes and the cluster, all at once, and compares them with the desired state. It changes nothing. */

import { AddonContents, addonReferences, AddonsChange, compareAddons, readAddons } from './addons/addons';
import { ClusterDiff, differencesOf, Edit, Skipped, visible } from './difference';
import { apiServerVersion } from './nodes/kubeadm';
import { checksumOf, inspectNode, NodeFacts } from '../observe/inspect';
import { compareMachineKeys, MachineKeys } from './nodes/machine-keys';
import { compareMarks, MarkedNode } from './nodes/marks';
import { compareNode, NodeChange } from './nodes/node-change';
import { compareShared, outdatedKubeProxies, SHARED_OBJECTS, SharedChange, SharedEdit } from './nodes/shared-settings';
import { DiffOptions } from './sync-options';
import { DescribedVm } from '../../description/cluster';
import { DesiredState, Entry } from '../../description/desired-state';
import { LIBRARY } from '../../description/file-effects';
import { ADDONS_FOLDER } from '../../description/node-paths';
import { ControlPlane, controlPlaneOf, KubeNode, kubeNodeOf, NodeObject } from '../kube/control-plane';
import { LiveObject, LiveObjects } from '../kube/objects';
import { readmission, shutOutAmong } from '../kube/removed-nodes';
import { planUpgrade, RunningNode } from '../rollout/upgrade';
import { ClientError, isIncurable, lastLine, orError } from '../session/errors';
import { mapFew } from '../session/process';
import { Session } from '../session/session';

export const KUBE_PROXY_PODS = ['--namespace=kube-system', '--selector=k8s-app=kube-proxy'];
const VXLAN_OVERHEAD = 50;
const NOT_JOINED = 'it has not joined yet';
const MANAGED_SCOPE = 'Cluster API manages the machines, so inside the cluster only the addons and the SSH keys are '
  + 'compared. All else rolls out with the machines when you apply.';

interface InspectedNode {
  readonly vm: DescribedVm;
  readonly entries: readonly Entry[];
  readonly facts: NodeFacts;
}

export interface NodeSurvey extends InspectedNode {
  /** Undefined if the API does not answer, or has no such Node. */
  readonly node?: KubeNode;
  /** What the node does on its own disk. */
  readonly change: NodeChange;
  readonly marks: Edit[];
  /** What an interrupted command has left: a change that is not confirmed, or a cordon. */
  readonly unfinished: Edit[];
  readonly upgrade: Edit[];
  readonly podMtu: Edit[];
  /** Its kube-proxy has yet to read the settings that all nodes share. */
  readonly kubeProxy: Edit[];
}

export interface Survey {
  readonly desired: DesiredState;
  /** The controllers come first. */
  readonly nodes: NodeSurvey[];
  /** Under Cluster API, these stand in place of the nodes. */
  readonly machines?: MachineKeys[];
  readonly skipped: Skipped[];
  /** Undefined if the API does not answer. */
  readonly addons?: AddonsChange;
  readonly shared?: SharedChange;
  /** For the nodes that were removed, and that are described and running again. */
  readonly readmissions?: SharedEdit[];
  /** Only some nodes were asked for, so what belongs to the whole cluster is left alone. */
  readonly isPartial: boolean;
}

interface ApiView {
  readonly nodes: Map<string, NodeObject & MarkedNode>;
  readonly addons: AddonContents;
  readonly objects: LiveObjects;
  readonly kubeProxyPods: LiveObject[];
}

export function listKubeProxyPods(controlPlane: ControlPlane): Promise<LiveObject[]> {
  return controlPlane.list('pods', ...KUBE_PROXY_PODS);
}

async function readApi(controlPlane: ControlPlane, desired: DesiredState): Promise<ApiView> {
  const hasNodes = desired.nodes.size > 0;
  const addons = await readAddons(controlPlane, desired.addons);
  const [nodes, objects, kubeProxyPods] = await Promise.all([
    hasNodes ? controlPlane.list<NodeObject & MarkedNode>('nodes') : [],
    LiveObjects.read(controlPlane, [...SHARED_OBJECTS, ...addonReferences(addons)]),
    hasNodes ? listKubeProxyPods(controlPlane) : [],
  ]);
  return { nodes: new Map(nodes.map(node => [node.metadata.name, node] as const)), addons, objects, kubeProxyPods };
}

async function inspect(
  session: Session, vm: DescribedVm, entries: readonly Entry[], withShared: boolean,
): Promise<InspectedNode | Skipped> {
  const facts = await orError(inspectNode(session, vm, entries, withShared));
  if (facts instanceof ClientError && isIncurable(facts)) throw facts;
  if (facts instanceof ClientError) return { name: vm.name, reason: `it does not answer (${lastLine(facts.message)})` };
  return facts.get('node', 'joined') ? { vm, entries, facts } : { name: vm.name, reason: NOT_JOINED };
}

/** By node. A release that Kubernetes forbids is refused on every node that runs another. */
function compareReleases({ description }: Session, nodes: RunningNode[]): Map<string, Edit[]> {
  const edit = { prop: 'kubernetesVersion', subject: 'release' };
  const roleOf = (name: string): string | undefined => description.vms.find(vm => vm.name === name)?.role;
  try {
    return new Map(planUpgrade(description.vms, nodes).map(({ node, from, to }) => {
      const ofController = roleOf(node) === 'controller' ? ['restart-etcd', 'restart-kube-apiserver'] as const : [];
      return [node, [{ ...edit, from, to, actions: ['drain', ...ofController, 'restart-kubelet'] }]];
    }));
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    const obstacle = `${error.message}.`;
    return new Map(nodes.map(({ name, version: from, serverVersion = from }) => {
      const to = description.vms.find(vm => vm.name === name)!.kubernetesVersion;
      return [name, from === to && serverVersion === to ? [] : [{ ...edit, from, to, actions: ['refuse'], obstacle }]];
    }));
  }
}

/** A pod keeps the MTU that it started with, and so do flannel's interfaces. */
function comparePodMtu({ description }: Session, desired: DesiredState, facts: NodeFacts): Edit[] {
  const from = facts.get('node', 'pod-mtu')?.trim();
  const wanted = desired.podMtu ?? Number(facts.get('node', 'mtu')) - VXLAN_OVERHEAD;
  if (!description.hasFlannel || !from || Number.isNaN(wanted) || Number(from) === wanted) return [];
  return [{ prop: 'cni.mtu', subject: 'MTU of pods', from, to: String(wanted), actions: ['drain', 'restart-vm'] }];
}

function unfinishedWork(facts: NodeFacts, node?: KubeNode): Edit[] {
  const edit = { prop: LIBRARY, subject: 'work of another command', to: 'finished', actions: [] };
  return [
    ...facts.hasOpenChange ? [{ ...edit, from: 'a change that is not confirmed' }] : [],
    ...node?.isDrainedByClient ? [{ ...edit, from: 'drained' }] : [],
  ];
}

function compareNodes(session: Session, desired: DesiredState, found: InspectedNode[], api?: ApiView): NodeSurvey[] {
  const nodeOf = ({ name }: DescribedVm): KubeNode | undefined =>
    api?.nodes.has(name) ? kubeNodeOf(api.nodes.get(name)!) : undefined;
  const releases = compareReleases(session, found.flatMap(({ vm, facts }) => {
    const node = nodeOf(vm);
    return node ? [{ ...node, isDrainedByClient: false, serverVersion: apiServerVersion(facts) }] : [];
  }));
  const outdated = new Set(api && outdatedKubeProxies(api.objects, api.kubeProxyPods).map(pod => pod.spec!.nodeName));
  const restartKubeProxy: Edit = {
    prop: 'patches.kubeProxy',
    subject: 'settings in use',
    from: 'earlier ones',
    to: 'the present ones',
    actions: ['restart-kube-proxy'],
  };
  return found.map(({ vm, entries, facts }) => ({
    ...{ vm, entries, facts },
    node: nodeOf(vm),
    change: compareNode(vm, entries, facts),
    marks: api?.nodes.has(vm.name) ? compareMarks(entries, api.nodes.get(vm.name)!, facts).edits : [],
    unfinished: unfinishedWork(facts, nodeOf(vm)),
    upgrade: releases.get(vm.name) ?? [],
    podMtu: comparePodMtu(session, desired, facts),
    kubeProxy: outdated.has(vm.name) ? [restartKubeProxy] : [],
  }));
}

/** The first controller was asked for the shared settings with the rest. If it is off, another is asked now. */
async function sharedFacts(session: Session, found: InspectedNode[]): Promise<NodeFacts | undefined> {
  const controller = found.find(({ vm }) => vm.role === 'controller');
  if (!controller || controller.facts.get('rendered', 'kubeadm.out') !== undefined) return controller?.facts;
  return inspectNode(session, controller.vm, controller.entries, true);
}

/** A node sends only the addons' files that are not among the desired ones. The others are known by their checksums. */
function addonsOnDisks({ addons }: DesiredState, found: InspectedNode[]): string[] {
  const desiredBySum = new Map(addons.map(({ file }) => [checksumOf(file), file]));
  const texts = found.flatMap(({ facts }) => facts.names('sum')
    .filter(path => path.startsWith(ADDONS_FOLDER))
    .flatMap(path => facts.get('text', path) ?? desiredBySum.get(facts.get('sum', path)!) ?? []));
  return [...new Set(texts)];
}

async function compareRemoved(controlPlane: ControlPlane, api: ApiView, running: string[]): Promise<SharedEdit[]> {
  const shutOut = await shutOutAmong(controlPlane, running.filter(name => !api.nodes.has(name)));
  return shutOut.map(name => ({
    prop: 'names',
    subject: `node ${name}`,
    from: 'removed, and forbidden to register',
    to: 'allowed, with its old disk too',
    actions: [],
    kubectl: readmission([name]),
  }));
}

export async function takeSurvey(session: Session, options: DiffOptions): Promise<Survey> {
  session.ssh.requireKeys();
  const desired = session.assets.desiredState();
  const isPartial = Boolean(options.nodes?.length);
  if (isPartial) session.requireMachines('They are not synced one by one, so leave out --node.');
  const chosen = await Promise.all((options.nodes ?? []).map(async name => (await session.vm(name)).name));
  if (chosen.includes('bastion')) throw new ClientError('The bastion takes its settings at each start', 'usage');
  const vms = session.description.vms
    .filter(({ name }) => desired.nodes.has(name) && (!isPartial || chosen.includes(name)));

  const controlPlane = controlPlaneOf(session);
  const [results, apiOrError] = await Promise.all([
    mapFew(vms, vm => inspect(session, vm, desired.nodes.get(vm.name)!, vm === vms[0] && !isPartial)),
    orError(readApi(controlPlane, desired)),
  ]);
  const found = results.filter(result => 'facts' in result);
  const skipped = results.filter(result => 'reason' in result);
  if (apiOrError instanceof ClientError) {
    if (isIncurable(apiOrError)) throw apiOrError;
    const cause = apiOrError.kind === 'pending' ? 'does not answer' : 'answers with an error';
    skipped.push({ name: 'cluster', reason: `the API ${cause} (${lastLine(apiOrError.message)})` });
    return { desired, nodes: compareNodes(session, desired, found), skipped, isPartial };
  }
  const { objects, kubeProxyPods } = apiOrError;
  const addonOptions = { removedData: options.removedData, isAppliedByPlatform: session.driver.appliesAddons };
  const running = vms.map(({ name }) => name)
    .filter(name => skipped.every(node => node.name !== name || node.reason === NOT_JOINED));
  const [addons, facts, readmissions] = await Promise.all([
    compareAddons(controlPlane, apiOrError.addons, objects, addonsOnDisks(desired, found), addonOptions),
    isPartial ? undefined : sharedFacts(session, found),
    compareRemoved(controlPlane, apiOrError, running),
  ]);
  const shared = facts && compareShared(facts, objects, kubeProxyPods);
  const nodes = compareNodes(session, desired, found, apiOrError);
  const ofMachines = await mapFew(await session.managedVms(), vm => compareMachineKeys(session, vm));
  const machines = ofMachines.filter(result => 'edits' in result);
  skipped.push(...ofMachines.filter(result => 'reason' in result));
  return { desired, nodes, machines, skipped, addons, shared, readmissions, isPartial };
}

export function editsOf({ change, marks, unfinished, upgrade, podMtu, kubeProxy }: NodeSurvey): Edit[] {
  return [...unfinished, ...change.edits, ...marks, ...upgrade, ...podMtu, ...kubeProxy];
}

/** What a user is shown of a survey. An edit that only follows from another is left out. */
export function diffOf(survey: Survey): ClusterDiff {
  const { desired, nodes, machines = [], skipped, addons, shared, readmissions = [], isPartial } = survey;
  const ofAddons = isPartial ? [] : addons?.edits ?? [];
  const ofCluster = [...readmissions, ...shared?.edits ?? [], ...shared?.kubeProxy?.edits ?? [], ...ofAddons];
  const groups = [
    ...nodes.map(node => ({ node: node.vm.name, edits: editsOf(node) })),
    ...machines.map(({ vm, edits }) => ({ node: vm.name, edits })),
    { edits: ofCluster },
  ];
  const shown = new Set(visible(groups.flatMap(({ edits }) => edits)));
  const shownGroups = groups.map(group => ({ ...group, edits: group.edits.filter(edit => shown.has(edit)) }));
  const differences = differencesOf(shownGroups);
  return { differences, skipped, scope: desired.nodes.size === 0 ? MANAGED_SCOPE : undefined };
}
