import { ControlPlane, DrainOptions, KubeNode, STEP_SECONDS } from './control-plane';
import { ClientError } from './errors';
import { saveSnapshot } from './etcd';
import { until } from './process';
import { Session } from './session';
import { KUBELET_SKEW } from '../cluster/versions';
import { DescribedVm } from '../description/cluster';

/** kubeadm itself gives each of four components five minutes. */
const KUBEADM_SECONDS = 1800;

/** One node that an upgrade has yet to finish. */
export interface UpgradeStep {
  /** Its name. */
  readonly node: string;
  /** What its kubelet runs. */
  readonly from: string;
  /** What is described. */
  readonly to: string;
}

function minorOf(version: string): number {
  return Number(version.split('.')[1]);
}

/** The controllers come first. Throws for what Kubernetes' rules on version skew forbid. */
export function planUpgrade(vms: readonly DescribedVm[], nodes: KubeNode[]): UpgradeStep[] {
  const server = vms.find(vm => vm.role === 'controller')!.kubernetesVersion!;
  for (const { name, version } of nodes.filter(node => minorOf(server) - minorOf(node.version) > KUBELET_SKEW)) {
    throw new ClientError(`${name} runs ${version}, too old for a control plane of ${server}. Upgrade it to the cluster's present release first`);
  }
  return vms.flatMap(({ name, role, kubernetesVersion: to }) => {
    const node = nodes.find(other => other.name === name);
    if (!node || !to || (node.version === to && !node.isDrainedByClient)) return [];
    const from = node.version;
    if (to.localeCompare(from, 'en', { numeric: true }) < 0) throw new ClientError(`${name} runs ${from}, and Kubernetes cannot go back to ${to}. Set kubernetesVersion to ${from} or later`);
    if (role === 'controller' && minorOf(to) - minorOf(from) > 1) {
      throw new ClientError(`${name} runs ${from}, and a control plane cannot skip to ${to}. Set kubernetesVersion to a release of 1.${minorOf(from) + 1} first`);
    }
    return [{ node: name, from, to }];
  });
}

export async function pendingUpgrade(session: Session): Promise<UpgradeStep[]> {
  session.refuseIfManaged('It upgrades them when you apply a new kubernetesVersion.');
  const controlPlane = new ControlPlane(session);
  return planUpgrade(session.description.vms, await until('the API', 120, () => controlPlane.nodes()));
}

/** What is left to do is read from the cluster, so an upgrade that was interrupted goes on where it was. */
export async function upgrade(session: Session, options: DrainOptions): Promise<UpgradeStep[]> {
  const { timeoutSeconds = STEP_SECONDS } = options;
  const steps = await pendingUpgrade(session);
  if (steps.length === 0) return steps;
  const all = new ControlPlane(session);
  session.report('Checking that etcd and the nodes are healthy');
  await all.untilEtcdIsWhole(timeoutSeconds);
  await until('every node that is to be upgraded to be Ready', timeoutSeconds, async () => {
    const unready = (await all.nodes()).filter(node => !node.isReady && steps.some(step => step.node === node.name));
    if (unready.length > 0) throw new ClientError(`${unready.map(node => node.name).join(', ')} is not`);
    return true;
  });
  const file = session.assets.path(`snapshots/before-upgrade-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}.db`);
  await saveSnapshot(session, file);
  session.report(`Saved a snapshot of etcd as ${file}`);

  const work = await Promise.all(steps.map(async step => ({ ...step, vm: await session.vm(step.node) })));
  const runOn = (vm: DescribedVm, part: string, version: string): Promise<string> => session.ssh.operate(vm, ['upgrade', part, version], { timeoutSeconds: KUBEADM_SECONDS });
  // Every API server before any kubelet, which may not be newer than one that it talks to.
  for (const { vm, to } of work.filter(step => step.vm.role === 'controller')) {
    session.report(`Upgrading the control plane of ${vm.name} to ${to}`);
    await runOn(vm, 'kubeadm', to);
    await all.untilEtcdIsWhole(timeoutSeconds);
  }
  for (const { vm, to } of work) {
    const controlPlane = new ControlPlane(session, vm.name);
    if (vm.role === 'worker') await runOn(vm, 'kubeadm', to);
    await controlPlane.drain(await until(`the Node ${vm.name}`, timeoutSeconds, () => controlPlane.node(vm.name)), options);
    session.report(`Upgrading the kubelet of ${vm.name} to ${to}`);
    await runOn(vm, 'kubelet', to);
    await until(`${vm.name} to be Ready with ${to}`, timeoutSeconds, async () => {
      const node = await controlPlane.node(vm.name);
      return node?.isReady && node.version === to;
    });
    if (vm.role === 'controller') await controlPlane.untilEtcdIsWhole(timeoutSeconds);
    await until(`${vm.name} to take pods again`, timeoutSeconds, () => controlPlane.uncordon(vm.name).then(() => true));
  }
  return steps;
}
