import { AddonStatus, AddonWatch } from './addon-health';
import { askNode, clusterFaults, NodeReport } from './health';
import { HOST_IS_DRAINED, remediesFor, Remedy, UNDER_REPAIR } from './remedies';
import { isOnDrainedHost } from './vitals';
import { printable, redact } from '../../util/redact';
import { ControlPlane, controlPlaneOf, KubeNode } from '../kube/control-plane';
import { LiveVm, VmState } from '../session/driver';
import { ClientError, lastLine, orElse, orError } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';

/** What a platform says to a user who may not ask it. */
const NOT_PERMITTED = /forbidden|permission denied|access denied|authentication (failed|unavailable)/i;

/** How far one node is, from VM created to healthy. */
export interface NodeStatus {
  /** Its name in the cluster. */
  readonly name: string;
  /** `controller` or `worker`. */
  readonly role: string;
  /** The state of its VM, as the platform reports it. */
  readonly vm: VmState;
  /** The phase of its bootstrap. Undefined if the node could not be asked. */
  readonly phase?: string;
  /** What keeps it from being ready, in the words of whichever part knows. */
  readonly waitingFor?: string;
  /** The last error of its bootstrap or its maintenance. */
  readonly lastError?: string;
  /** What needs attention although the node may be ready, such as a snapshot of etcd that is overdue. */
  readonly warning?: string;
  /** Whether an update of its system waits for a reboot. Undefined if the node could not be asked. */
  readonly needsReboot?: boolean;
  /** The version of its kubelet, once that has registered. */
  readonly version?: string;
  /** Whether its bootstrap is done, its Node is Ready, and all that it runs for Kubernetes is healthy. */
  readonly isReady: boolean;
}

/** A cluster at one moment. */
export interface ClusterStatus {
  /** Whether every node is ready, and etcd, the pod network, DNS and the addons are healthy. */
  readonly isReady: boolean;
  /** The nodes, in the description's order. */
  readonly nodes: NodeStatus[];
  /** The addons, those of the features too. Undefined until a controller has come as far as installing them. */
  readonly addons?: AddonStatus[];
  /** Everything that keeps the cluster from being ready. */
  readonly waitingFor: string[];
  /** The commands that mend what is wrong. Undefined while the cluster is waited for. */
  readonly remedies?: Remedy[];
}

/** A VM with its answer, with the error of asking it, or with neither if it does not run. */
interface AskedVm {
  readonly vm: LiveVm;
  readonly report?: NodeReport | ClientError;
}

function hasAnswered({ report }: AskedVm): boolean {
  return report !== undefined && !(report instanceof ClientError);
}

function nodeStatus({ vm, report }: AskedVm, node?: KubeNode): NodeStatus {
  const drained = isOnDrainedHost({ vm, node }) ? HOST_IS_DRAINED : undefined;
  const { name, role, state } = vm;
  const known = { name, role, vm: state, version: node?.version, isReady: false, warning: drained };
  if (!report) return { ...known, waitingFor: `its VM, which is ${vm.detail ?? vm.state}` };
  if (report instanceof ClientError) {
    return { ...known, waitingFor: `${node ? 'SSH' : 'its first boot or SSH'} (${lastLine(report.message)})` };
  }
  const { phase, lastError, faults, needsReboot } = report;
  const isDone = phase === 'done';
  // Before the bootstrap is done most parts do not run yet, and only a full disk is news.
  const reasons = [
    ...faults.filter(fault => isDone || fault.startsWith('disk:')),
    report.waitingFor ?? (phase ? [] : 'its bootstrap to start'),
  ].flat();
  const isReady = isDone && faults.length === 0;
  const warning = [
    ...report.warnings,
    ...needsReboot ? ['a reboot is pending'] : [],
    ...node?.repair ? [UNDER_REPAIR] : [],
    ...drained ? [drained] : [],
  ].join('; ') || undefined;
  return { ...known, phase, lastError, warning, needsReboot, isReady, waitingFor: reasons.join('; ') || undefined };
}

/**
 * Those who may not ask the platform can still ask the nodes. But if no node answers either, the platform's error is
 * the likely cause, and waiting cannot cure it.
 */
function checkPlatformError(error: ClientError, asked: AskedVm[]): void {
  if (asked.some(hasAnswered)) return;
  const isRefusal = (answer: unknown): boolean => answer instanceof ClientError && NOT_PERMITTED.test(answer.message);
  // A user who may not ask the platform waits for the nodes' first boot like any other.
  if (isRefusal(error) && !asked.some(({ report }) => isRefusal(report))) return;
  throw new ClientError(`No node answers, and the platform cannot be asked: ${error.message}`);
}

interface ObserverOptions {
  /** Is told whether any node has begun its bootstrap, before the API is asked. */
  readonly onAsked?: (hasBegun: boolean) => void;
  /** For a command that has started the cluster. All others only look. */
  readonly mayHasten?: boolean;
}

/** Looks at a cluster, once or again and again. */
class Observer {
  private readonly controlPlane: ControlPlane;
  private readonly addons: AddonWatch;
  /** Workers that were healthy at an earlier look. A large cluster's workers are not all asked at every look. */
  private readonly healthyWorkers = new Map<string, NodeReport>();

  constructor(private readonly session: Session, private readonly options: ObserverOptions) {
    this.controlPlane = controlPlaneOf(session);
    this.addons = new AddonWatch(session, this.controlPlane);
  }

  /** Says that the cluster is ready only if every node has said so just now. */
  async look(): Promise<ClusterStatus> {
    const isFresh = this.healthyWorkers.size === 0;
    const status = await this.gather();
    if (isFresh || !status.isReady) return status;
    this.healthyWorkers.clear();
    return this.gather();
  }

  private async gather(): Promise<ClusterStatus> {
    const { session, controlPlane } = this;
    session.ssh.requireKeys();
    const live = await orError(session.driver.vms());
    if (live instanceof ClientError && session.ownVms.length === 0) throw live;
    const vms = live instanceof ClientError
      ? session.ownVms.map((vm): LiveVm => ({ ...vm, state: 'unknown' }))
      : live;
    const asked = await mapFew(vms.filter(vm => vm.role !== 'bastion'), vm => this.ask(vm));
    if (live instanceof ClientError) checkPlatformError(live, asked);

    const reported = asked.map(one => nodeStatus(one));
    this.options.onAsked?.(reported.some(({ phase }) => phase));
    const awaited = [
      ...session.driver.manager?.missingVms(vms) ?? [],
      ...reported.filter(node => !node.isReady).map(node => node.name),
    ];

    const canAskApi = asked.some(one => one.vm.role === 'controller' && hasAnswered(one));
    const listing = canAskApi ? orElse(controlPlane.nodes(), undefined) : Promise.resolve(undefined);
    // Healthy nodes have just reached the API, so no question has to wait for the first one's answer.
    const isUp = canAskApi && awaited.length === 0;
    const looking = isUp ? this.lookAtAddons(reported) : listing.then(found => found && this.lookAtAddons(reported));
    const [kubeNodes, addons, ...faults] = await Promise.all([
      listing,
      looking,
      isUp ? clusterFaults(session, { controlPlane, addons: looking }) : [],
      isUp && !(live instanceof ClientError) ? this.componentFaults() : [],
    ]);
    const nodes = asked.map(one => nodeStatus(one, kubeNodes?.find(({ name }) => name === one.vm.name)));
    for (const { name, isReady } of kubeNodes ?? []) if (!isReady) this.healthyWorkers.delete(name);

    const waitingFor = [...awaited, ...kubeNodes ? faults.flat() : ['the API']];
    return { isReady: waitingFor.length === 0, nodes, addons, waitingFor };
  }

  private async componentFaults(): Promise<string[]> {
    const { components } = this.session.driver;
    const faults = await orError(components?.faults(this.controlPlane) ?? Promise.resolve([]));
    // As with the VMs, a user who may not ask the platform is told what the cluster itself knows.
    if (faults instanceof ClientError) return NOT_PERMITTED.test(faults.message) ? [] : [lastLine(faults.message)];
    if (faults.length > 0 && this.options.mayHasten) await components!.hasten();
    return faults.map(fault => printable(redact(fault)));
  }

  /** An error is dropped here, because the check of the whole cluster then asks again and reports it. */
  private async lookAtAddons(nodes: NodeStatus[]): Promise<AddonStatus[] | undefined> {
    const phases = nodes.filter(({ role }) => role === 'controller').map(({ phase }) => phase);
    if (!phases.includes('addons') && !phases.includes('done')) return undefined;
    return orElse(this.addons.look(phases.includes('addons')), undefined);
  }

  private async ask(vm: LiveVm): Promise<AskedVm> {
    if (vm.state !== 'running' && vm.state !== 'unknown') return { vm };
    const report = this.healthyWorkers.get(vm.name) ?? await askNode(this.session, vm);
    const isHealthy = !(report instanceof ClientError) && report.phase === 'done' && report.faults.length === 0;
    if (isHealthy && vm.role === 'worker') this.healthyWorkers.set(vm.name, report);
    return { vm, report };
  }
}

/** How far these nodes are. It asks no other, and not the API. */
export async function nodeStatuses(session: Session, names: readonly string[]): Promise<NodeStatus[]> {
  const vms = (await session.driver.vms()).filter(({ name }) => names.includes(name));
  return mapFew(vms, async vm =>
    nodeStatus({ vm, report: vm.state === 'running' ? await askNode(session, vm) : undefined }));
}

export async function clusterStatus(session: Session, onAsked?: (hasBegun: boolean) => void): Promise<ClusterStatus> {
  const { machines } = session.driver;
  const observer = new Observer(session, { onAsked });
  const [status, doubles = []] = await Promise.all([observer.look(), machines?.doubles?.()]);
  const subjects = doubles.map(({ name, host }) => `the old VM of ${name}, which runs again on ${host}`);
  if (subjects.length === 0) return { ...status, remedies: remediesFor(session, status) };
  const remedies = [{ subjects, command: session.commandLine('repair') }];
  return { ...status, isReady: false, waitingFor: [...subjects, ...status.waitingFor], remedies };
}

export async function waitForCluster(
  session: Session,
  seconds: number,
  onStatus?: (status: ClusterStatus) => void,
  options: ObserverOptions = {},
): Promise<ClusterStatus> {
  const observer = new Observer(session, options);
  // An error at the first look is thrown at once. What has worked once and fails later may well come back.
  let first: ClusterStatus | undefined = await observer.look();
  return until('the cluster', seconds, async () => {
    const status = first ?? await observer.look();
    first = undefined;
    onStatus?.(status);
    if (!status.isReady) throw new ClientError(`it still waits for ${status.waitingFor.join(', ')}`);
    return status;
  });
}
