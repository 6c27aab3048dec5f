import { healthy, shortList, usualGoal, waitStep } from './goals';
import { rollOut } from './rollout';
import { Change, Vms } from './turns';
import { DescribedVm } from '../../description/cluster';
import { minorOf, versionIn } from '../../util/version';
import { saveSnapshot } from '../etcd/save';
import { API_SECONDS, controlPlaneOf, DrainOptions, stepSeconds } from '../kube/control-plane';
import { controllerFaults, controlPlanePodFaults, faultsOfNodes, nodeFaults } from '../observe/health';
import { refuseToSplitEtcd } from '../plan/nodes/etcd-path';
import { planUpgrade, RunningNode, UpgradeStep } from '../plan/nodes/release';
import { storedSettingsStep } from '../plan/nodes/upgrade-settings';
import { ClientError, lastLine, orElse, orError } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Plan, Step } from '../session/steps';

/** kubeadm itself gives each of four components five minutes. */
const KUBEADM_SECONDS = 1800;

/** Asks the controller's own API server, and not whichever one is behind the cluster's endpoint. */
export async function serverVersionOf(
  { remote, description }: Session, controller: DescribedVm,
): Promise<string | undefined> {
  const ownServer = [`--server=https://127.0.0.1:${description.endpoint.bindPort}`, '--tls-server-name=kubernetes'];
  const call = ['admin_kubectl', ...ownServer, 'get', '--raw', '/version'];
  const answer = await orElse(remote.call(controller, 'kubectl.sh', [call]), '');
  return versionIn(/"gitVersion": *"([^"]+)"/.exec(answer)?.[1]);
}

async function runningNodes(session: Session): Promise<RunningNode[]> {
  const controlPlane = controlPlaneOf(session);
  const nodes = await until('the API', API_SECONDS, () => controlPlane.nodes());
  const controllers = await session.controllers();
  return mapFew(nodes, async node => {
    const controller = controllers.find(({ name }) => name === node.name);
    return { ...node, serverVersion: controller && await serverVersionOf(session, controller) };
  });
}

/** A kubelet may not be of a later minor release than any API server that it could talk to. */
function refuseToPassControllers(chosen: UpgradeStep[], leftOut: RunningNode[]): void {
  for (const { node, to } of chosen) {
    const behind = leftOut.filter(({ serverVersion }) => serverVersion && minorOf(serverVersion) < minorOf(to));
    if (behind.length === 0) continue;
    const names = behind.map(({ name }) => name).join(', ');
    throw new ClientError(`${node} cannot go to ${to} ahead of the control plane of ${names}. Include those`, 'usage');
  }
}

function runOnNode({ remote, supply }: Session, vm: DescribedVm, part: 'kubeadm' | 'kubelet'): Promise<string> {
  const call = ['upgrade', part, vm.kubernetesVersion!];
  return supply.during([vm], () => remote.call(vm, 'operate.sh', [call], { timeoutSeconds: KUBEADM_SECONDS }));
}

function preparationSteps(session: Session, vms: Vms, options: DrainOptions): Step[] {
  const workers = vms.filter(vm => vm.role === 'worker');
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const snapshot = session.assets.path(`snapshots/before-upgrade-${time}.db`);
  const faults = async (): Promise<string[]> =>
    [...await controllerFaults(session), ...await faultsOfNodes(session, workers)];
  return [
    waitStep(usualGoal(session, 'the controllers and the nodes to upgrade to be healthy', faults), options),
    { title: `Saving a snapshot of etcd as ${snapshot}`, run: () => saveSnapshot(session, snapshot) },
  ];
}

function upgradingControlPlanes(session: Session, controllers: Vms, seconds: number): Change {
  const mark = ({ name }: DescribedVm, isUpgrading: boolean): Promise<string> =>
    until('the API', seconds, () => controlPlaneOf(session).avoiding(name).markUpgrading(name, isUpgrading));
  return {
    vms: controllers,
    impact: 'restart',
    steps: ([vm]) => [{
      title: `Upgrading the control plane of ${vm.name} to ${vm.kubernetesVersion}`,
      run: () => mark(vm, true).then(() => runOnNode(session, vm, 'kubeadm')),
    }],
    goal: () => usualGoal(session, 'every controller to be healthy', () => controllerFaults(session)),
    after: ([vm]) => [{ title: `Marking the control plane of ${vm.name} as upgraded`, run: () => mark(vm, false) }],
  };
}

/**
 * A kubelet of another minor release makes the static pods anew, some seconds after it has started. Until then the
 * earlier ones answer every health check, so the kubelet is asked first whether its own are ready.
 */
async function faultsAfterNewKubelet(session: Session, vm: DescribedVm): Promise<string[]> {
  if (vm.role === 'worker') return nodeFaults(session, vm);
  const pods = await orError(controlPlaneOf(session).avoiding(vm.name).podsOfKubelet(vm.name));
  const faults = pods instanceof ClientError ? [`its kubelet's pods cannot be listed (${lastLine(pods.message)})`]
    : controlPlanePodFaults(pods);
  return [...faults, ...await controllerFaults(session)];
}

function upgradingKubelets(session: Session, nodes: Vms): Change {
  const step = (title: string, vms: Vms, part: 'kubeadm' | 'kubelet'): Step[] =>
    [{ title, run: () => mapFew(vms, vm => runOnNode(session, vm, part)) }];
  const faultsOf = async (vm: DescribedVm): Promise<string[]> => {
    const faults = await faultsAfterNewKubelet(session, vm);
    if (faults.length > 0) return faults;
    const node = await controlPlaneOf(session).avoiding(vm.name).node(vm.name);
    return node?.version === vm.kubernetesVersion ? [] : [`its Node does not report ${vm.kubernetesVersion}`];
  };
  return {
    vms: nodes,
    impact: 'drain',
    before: vms => vms[0].role === 'controller' ? []
      : step(`Preparing ${shortList(vms)} for ${vms[0].kubernetesVersion}`, vms, 'kubeadm'),
    steps: vms => step(`Upgrading the kubelet of ${shortList(vms)} to ${vms[0].kubernetesVersion}`, vms, 'kubelet'),
    goal: vms => healthy(session, vms, faultsOf),
  };
}

async function stepsFor(
  session: Session, pending: UpgradeStep[], nodes: RunningNode[], options: DrainOptions,
): Promise<Plan> {
  const timeoutSeconds = stepSeconds(session, options);
  const vms = session.description.vms.filter(vm => pending.some(({ node }) => node === vm.name));
  const needsKubelet = (vm: DescribedVm): boolean =>
    nodes.some(node => node.name === vm.name && (node.version !== vm.kubernetesVersion || node.isDrainedByClient));
  const controllers = vms.filter(vm => vm.role === 'controller');
  if (vms.length === 0) return [];
  // Every node gets the controllers' new kube-proxy.
  const isUp = ({ name }: DescribedVm): boolean => nodes.some(node => node.name === name && node.isReady);
  return [
    ...session.supply.imageSteps(controllers.length > 0 ? session.description.vms.filter(isUp) : vms),
    ...preparationSteps(session, vms, options),
    ...controllers.slice(0, 1).map(vm => storedSettingsStep(session, vm)),
    // Every API server comes before any kubelet, which may not be newer than one that it talks to.
    ...await rollOut(session, [upgradingControlPlanes(session, controllers, timeoutSeconds)], options),
    ...await rollOut(session, [upgradingKubelets(session, vms.filter(needsKubelet))], options),
  ];
}

/**
 * The steps that take nodes to their described release. There are none if all run it. What is left to do is read
 * from the cluster, so an upgrade that was interrupted goes on where it was.
 *
 * @param only the names of the nodes to upgrade
 */
export async function upgradeSteps(session: Session, options: DrainOptions, only: readonly string[]): Promise<Plan> {
  const isChosen = (name: string): boolean => only.includes(name);
  const nodes = await runningNodes(session);
  const all = planUpgrade(session.description.vms, nodes);
  refuseToSplitEtcd(session.description.vms, all, only);
  const pending = all.filter(({ node }) => isChosen(node));
  refuseToPassControllers(pending, nodes.filter(({ name }) => !isChosen(name)));
  return stepsFor(session, pending, nodes, options);
}
