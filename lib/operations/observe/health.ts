/*
 * The one definition of healthy, in parts that can be asked separately. Each part lists faults, and a healthy part has
 * none. What a node checks of itself is in node/sync/health.sh.
 */
import { addonFaults, AddonStatus, AddonWatch } from './addon-health';
import { DescribedVm } from '../../description/cluster';
import { printable, redact } from '../../util/redact';
import { redactNodeText } from '../kube/addon-redaction';
import { ControlPlane, controlPlaneOf } from '../kube/control-plane';
import { FIELD_MANAGER } from '../kube/objects';
import { isReady, Pod } from '../kube/shapes';
import { describeFault, listWorkloads, shortfallOf, Workload } from '../kube/workloads';
import { ClientError, isIncurable, lastLine, orError } from '../session/errors';
import { ExitError, mapFew } from '../session/process';
import { Session } from '../session/session';

const REPORT_SECONDS = 40;
const DNS_PORT = 53;

/** What a node says of itself. */
export interface NodeReport {
  /** How far its bootstrap is. Undefined if that has not started. */
  readonly phase?: string;
  /** What its bootstrap waits for. */
  readonly waitingFor?: string;
  /** The last error of its bootstrap or its maintenance. */
  readonly lastError?: string;
  /** Each is "PART: what is wrong". A part is `disk`, `Node`, or a program such as `kubelet` or `etcd`. */
  readonly faults: string[];
  /** What needs attention, and is no reason to hold up a change. */
  readonly warnings: string[];
  /** Whether an update of its system waits for a reboot. */
  readonly needsReboot?: boolean;
  /** Whether "stop" has told it that the cluster is being shut down. */
  readonly isStopping?: boolean;
}

/** A full disk leaves the status file empty or cut short. */
function parseBootstrapStatus({ assets }: Session, text: string): Omit<NodeReport, 'faults' | 'warnings'> {
  try {
    const { phase, waitingFor, lastError } = JSON.parse(text);
    const shown = (reason?: string): string | undefined => reason ? redactNodeText(assets, reason) : undefined;
    return { phase, waitingFor: shown(waitingFor), lastError: shown(lastError) };
  } catch {
    return {};
  }
}

/** Reads what `node_report` has printed, whether it was asked alone or as a part of an inspection. */
export function reportIn(session: Session, output: string): NodeReport {
  const lines = output.split('\n');
  const after = (word: string): string[] =>
    lines.filter(line => line.startsWith(`${word} `)).map(line => line.slice(word.length + 1));
  const status = parseBootstrapStatus(session, after('status')[0]);
  const phase = status.phase ?? (lines.includes('finished') ? 'done' : undefined);
  const [faults, warnings] = [after('fault').map(redact), after('warning').map(redact)];
  const [needsReboot, isStopping] = [lines.includes('reboot'), lines.includes('stopping')];
  return { ...status, phase, faults, warnings, needsReboot, isStopping };
}

/** Asks a node, in one SSH call. Returns the error if it does not answer, and throws if no node ever could. */
export async function askNode(session: Session, vm: DescribedVm): Promise<NodeReport | ClientError> {
  session.ssh.requireKeys();
  const options = { timeoutSeconds: REPORT_SECONDS };
  const output = await orError(session.remote.call(vm, 'health.sh', [['node_report']], options));
  if (output instanceof ClientError) {
    const isKeyUnusable = output instanceof ExitError && /^Load key /m.test(output.stderr);
    if (isIncurable(output) || isKeyUnusable) throw output;
    return output;
  }
  return reportIn(session, output);
}

/**
 * The faults of one node: of its disks, containerd, the kubelet, kube-proxy and its Node, and on a controller of its
 * etcd member, API server, controller manager and scheduler. A node that does not answer has that as its fault.
 */
export async function nodeFaults(session: Session, vm: DescribedVm): Promise<string[]> {
  const report = await askNode(session, vm);
  return report instanceof ClientError ? [`SSH: ${lastLine(report.message)}`] : report.faults;
}

/** The faults of several nodes, each after its node's name. `faultsOf` takes the place of the node's own check. */
export async function faultsOfNodes(
  session: Session, vms: readonly DescribedVm[], faultsOf = (vm: DescribedVm) => nodeFaults(session, vm),
): Promise<string[]> {
  return (await mapFew(vms, async vm => (await faultsOf(vm)).map(fault => `${vm.name}: ${fault}`))).flat();
}

/** The faults of etcd as a whole. Its list of members may hold one that is no longer described. */
async function etcdFaults(controlPlane: ControlPlane, except?: string): Promise<string[]> {
  const members = await orError(controlPlane.members());
  if (members instanceof ClientError) return [`etcd: ${lastLine(members.message)}`];
  return members.filter(({ name, isHealthy }) => !isHealthy && name !== except)
    .map(({ name, id }) => `the etcd member ${name || id}, which is down`);
}

function isOfMember(fault: string): boolean {
  return fault.startsWith('the etcd member');
}

/** The faults of every controller and etcd member, apart from the controller named `except`. */
export async function controllerFaults(session: Session, except?: string): Promise<string[]> {
  const others = (await session.controllers()).filter(({ name }) => name !== except);
  // etcd can still have members that are no longer described. If it does not answer, that is no fault of another.
  if (others.length === 0) return (await etcdFaults(controlPlaneOf(session), except)).filter(isOfMember);
  const faults = await faultsOfNodes(session, others);
  return faults.length > 0 ? faults : etcdFaults(controlPlaneOf(session).avoiding(except), except);
}

/** The faults of the control plane's pods among all of a controller's. A kubelet that has just started lists none. */
export function controlPlanePodFaults(pods: readonly Pod[]): string[] {
  const own = pods.filter(({ metadata }) =>
    metadata.labels?.tier === 'control-plane' && metadata.annotations?.['kubernetes.io/config.source'] === 'file');
  if (own.length === 0) return ['its kubelet has not taken up the control plane yet'];
  return own.filter(pod => !isReady(pod)).map(({ metadata }) => `its pod ${metadata.name} is not ready`);
}

function isFlannel({ kind, metadata }: Workload): boolean {
  return kind === 'DaemonSet' && metadata.labels?.['app.kubernetes.io/name'] === 'flannel';
}

function isSystemApp({ metadata }: Workload, app: string): boolean {
  return metadata.namespace === 'kube-system' && metadata.labels?.['k8s-app'] === app;
}

/** A Node is Ready long before a pod on it can reach another. */
function isPodNetwork(workload: Workload): boolean {
  return isFlannel(workload) || isSystemApp(workload, 'kube-proxy') && workload.kind === 'DaemonSet';
}

function isAppliedAsAddon({ metadata }: Workload): boolean {
  return metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGER) ?? false;
}

/** One pod of CoreDNS is enough, but its Service must be reachable. */
async function dnsFaults(controlPlane: ControlPlane, workloads: Workload[]): Promise<string[]> {
  const coreDns = workloads.find(workload => workload.kind === 'Deployment' && isSystemApp(workload, 'kube-dns'));
  if (!coreDns?.status.readyReplicas) {
    return [coreDns && shortfallOf(coreDns) ? await describeFault(controlPlane, coreDns) : 'CoreDNS to be ready'];
  }
  const [service] = await controlPlane.list<{ spec: { clusterIP: string } }>(
    'services', '--namespace', 'kube-system', '--selector', 'k8s-app=kube-dns');
  if (!service) return ['the Service of CoreDNS'];
  const address = service.spec.clusterIP;
  const answer = await controlPlane.call('health.sh', ['node_reaches', address, String(DNS_PORT)]);
  return answer.trim() === 'yes' ? [] : [`DNS to answer at ${address}`];
}

interface ClusterCheck {
  readonly withAddons?: boolean;
  readonly controlPlane?: ControlPlane;
  /** How the addons are doing, if the caller finds that out. */
  readonly addons?: AddonStatus[] | Promise<AddonStatus[] | undefined>;
}

async function workloadFaults(session: Session, controlPlane: ControlPlane, check: ClusterCheck): Promise<string[]> {
  const { hasFlannel, hasDns } = session.description;
  const { withAddons = true } = check;
  const workloads = await listWorkloads(controlPlane);
  const faultsOf = (chosen: Workload[]): Promise<string[]> =>
    mapFew(chosen.filter(shortfallOf), workload => describeFault(controlPlane, workload));

  if (hasFlannel && !workloads.some(isFlannel)) return ['the pod network to be applied'];
  // While the pod network is down, the faults of everything else only follow from that.
  const network = await faultsOf(workloads.filter(isPodNetwork));
  if (network.length > 0) return network;
  const ofDns = hasDns ? await dnsFaults(controlPlane, workloads) : [];
  const addons = withAddons ? await check.addons ?? await new AddonWatch(session, controlPlane).look() : [];
  // Without a list of the addons, their workloads are known by their field manager.
  return [...ofDns, ...addons ? addonFaults(addons) : await faultsOf(workloads.filter(isAppliedAsAddon))];
}

/**
 * The faults of the cluster above its nodes: of etcd's membership, the pod network, DNS and the addons.
 * Each completes "waiting for". An addon that is described but not in the cluster is a pending change, and no fault.
 */
export async function clusterFaults(session: Session, check: ClusterCheck = {}): Promise<string[]> {
  const { controlPlane = controlPlaneOf(session) } = check;
  const [ofEtcd, ofWorkloads] = await Promise.all([
    etcdFaults(controlPlane),
    orError(workloadFaults(session, controlPlane, check)),
  ]);
  if (ofWorkloads instanceof ClientError) return [`the API (${lastLine(ofWorkloads.message)})`];
  return [...ofEtcd, ...ofWorkloads].map(fault => printable(redact(fault)));
}
