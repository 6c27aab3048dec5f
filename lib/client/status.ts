import { ControlPlane, KubeNode } from './control-plane';
import { LiveVm, VmState } from './driver';
import { ClientError, orError } from './errors';
import { mapFew, until } from './process';
import { Session } from './session';

/** One node on its way from a VM to Ready. */
export interface NodeStatus {
  /** Its name in the cluster. */
  readonly name: string;
  /** `controller` or `worker`. */
  readonly role: string;
  /** What the platform says. */
  readonly vm: VmState;
  /** Of its bootstrap. Undefined where the node could not be asked. */
  readonly phase?: string;
  /** What keeps it from being ready, in the words of whichever part knows. */
  readonly waitingFor?: string;
  /** The last error of its bootstrap or its maintenance. */
  readonly lastError?: string;
  /** Of its kubelet, once it has registered. */
  readonly version?: string;
  /** Its bootstrap is done and its Node is Ready. */
  readonly isReady: boolean;
}

/** A cluster at one moment. */
export interface ClusterStatus {
  /** Every node is ready, and the pod network and DNS are up. */
  readonly isReady: boolean;
  /** In the description's order. */
  readonly nodes: NodeStatus[];
  /** All that keeps it from being ready. */
  readonly waitingFor: string[];
}

interface Workload {
  kind: string;
  metadata: { name: string };
  spec: { clusterIP?: string };
  status: { desiredNumberScheduled?: number; numberReady?: number; readyReplicas?: number };
}

async function liveNodes(session: Session): Promise<LiveVm[]> {
  const vms = await orError(session.driver.vms());
  if (vms instanceof ClientError && session.isManaged) throw vms;
  // Those who may not ask the platform can still ask the nodes.
  return (vms instanceof ClientError ? session.description.vms.map((vm): LiveVm => ({ ...vm, state: 'unknown' })) : vms).filter(vm => vm.role !== 'bastion');
}

async function nodeStatus(session: Session, vm: LiveVm, node?: KubeNode): Promise<NodeStatus> {
  const known = { name: vm.name, role: vm.role, vm: vm.state, version: node?.version, isReady: false };
  if (vm.state !== 'running' && vm.state !== 'unknown') return { ...known, waitingFor: `its VM, which is ${vm.detail ?? vm.state}` };
  // A large cluster's workers are not all asked at each look.
  if (node?.isReady && vm.role === 'worker') return { ...known, phase: 'done', isReady: true };

  const text = await orError(session.ssh.run(vm, ['cat', '/var/lib/virt-cluster/status.json'], { timeoutSeconds: 20 }));
  if (text instanceof ClientError) return { ...known, waitingFor: `its first boot or SSH (${text.message.split('\n').at(-1)})` };
  const { phase, waitingFor, lastError } = JSON.parse(text) as Record<string, string>;
  const isReady = phase === 'done' && Boolean(node?.isReady);
  const fallback = phase === 'done' && !isReady ? node ? 'its Node to be Ready' : 'its Node to appear' : undefined;
  return { ...known, phase, isReady, waitingFor: waitingFor || fallback, lastError: lastError || undefined };
}

/** A Node is Ready long before a pod on it can reach another. */
async function networkFaults({ description }: Session, controlPlane: ControlPlane): Promise<string[]> {
  const selected = (kinds: string, selector: string): Promise<Workload[]> => controlPlane.list(kinds, '--all-namespaces', '--selector', selector);
  const [flannel, system] = await Promise.all([
    selected('daemonsets', 'app.kubernetes.io/name=flannel'),
    selected('daemonsets,deployments,services', 'k8s-app in (kube-proxy,kube-dns)'),
  ]);
  const faults = [...flannel, ...system].filter(({ kind, status }) => kind === 'DaemonSet' && (!status.numberReady || status.numberReady < status.desiredNumberScheduled!))
    .map(({ metadata, status }) => `${metadata.name}, which is ready on ${status.numberReady} of ${status.desiredNumberScheduled} nodes`);
  if (description.hasFlannel && flannel.length === 0) faults.push('the pod network to be applied');
  if (faults.length > 0 || !description.hasDns) return faults;

  const address = system.find(({ kind }) => kind === 'Service')?.spec.clusterIP;
  if (!address || !system.some(({ kind, status }) => kind === 'Deployment' && status.readyReplicas)) return ['CoreDNS to be ready'];
  return (await controlPlane.operate(['reach', address, '53'])).trim() === 'yes' ? [] : [`DNS to answer at ${address}`];
}

function missingMachines({ description: { platform } }: Session, vms: LiveVm[]): string[] {
  const least = platform.kind === 'libvirt' ? {} : platform.leastMachines ?? {};
  return Object.entries(least).filter(([pool, count]) => vms.filter(vm => vm.pool === pool).length < count).map(([pool]) => `Cluster API to create the machines of ${pool}`);
}

export async function clusterStatus(session: Session, controlPlane: ControlPlane = new ControlPlane(session)): Promise<ClusterStatus> {
  const vms = await liveNodes(session);
  const anyRuns = vms.some(vm => vm.role === 'controller' && ['running', 'unknown'].includes(vm.state));
  const registered = anyRuns ? await orError(controlPlane.nodes()) : new ClientError('no controller runs');
  const byName = new Map(registered instanceof ClientError ? [] : registered.map(node => [node.name, node]));
  const nodes = await mapFew(vms, vm => nodeStatus(session, vm, byName.get(vm.name)));

  const waitingFor = [...missingMachines(session, vms), ...nodes.filter(node => !node.isReady).map(node => node.name)];
  if (registered instanceof ClientError) waitingFor.push('the API');
  if (waitingFor.length === 0) {
    const faults = await orError(networkFaults(session, controlPlane));
    waitingFor.push(...faults instanceof ClientError ? ['the API'] : faults);
  }
  return { isReady: waitingFor.length === 0, nodes, waitingFor };
}

export function waitForCluster(session: Session, seconds: number, onStatus?: (status: ClusterStatus) => void): Promise<ClusterStatus> {
  const controlPlane = new ControlPlane(session);
  return until('the cluster', seconds, async () => {
    const status = await clusterStatus(session, controlPlane);
    onStatus?.(status);
    if (!status.isReady) throw new ClientError(`it still waits for ${status.waitingFor.join(', ')}`);
    return status;
  });
}
