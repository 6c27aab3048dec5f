/* The steps that change the settings that all nodes share in the cluster's API. */

import { healthy, shortList } from './goals';
import { SyncContext, transact } from './node-steps';
import { rollOut } from './rollout';
import { Change } from './turns';
import { DescribedVm } from '../../description/cluster';
import { applyShared } from '../etcd/stored-settings';
import { API_SECONDS, controlPlaneOf } from '../kube/control-plane';
import { KUBE_PROXY_PODS, listKubeProxyPods } from '../observe/cluster';
import { nodeFaults } from '../observe/health';
import { SharedEdit } from '../plan/nodes/shared-settings';
import { NodeSurvey } from '../plan/survey';
import { mapFew } from '../session/process';
import { Plan, Step } from '../session/steps';

function firstController({ survey }: SyncContext): NodeSurvey {
  return survey.nodes.find(({ vm }) => vm.role === 'controller')!;
}

export function sharedSteps(context: SyncContext, title: string, edits: SharedEdit[]): Step[] {
  const run = (): Promise<void> => applyShared(context.session, firstController(context)?.vm, edits);
  return edits.some(edit => !edit.obstacle) ? [{ title, run }] : [];
}

function restartingKubeProxy({ session }: SyncContext, nodes: readonly NodeSurvey[]): Change {
  const controlPlane = controlPlaneOf(session);
  const restart = ({ name }: DescribedVm): Promise<string> => controlPlane.kubectl(
    ['delete', 'pods', ...KUBE_PROXY_PODS, `--field-selector=spec.nodeName=${name}`], { timeoutSeconds: API_SECONDS });
  const faultsOf = async (vm: DescribedVm): Promise<string[]> => {
    const hasPod = (await listKubeProxyPods(controlPlane))
      .some(({ spec, status }) => spec!.nodeName === vm.name && status?.phase === 'Running');
    return hasPod ? nodeFaults(session, vm) : ['its new pod of kube-proxy does not run yet'];
  };
  return {
    vms: nodes.map(({ vm }) => vm),
    impact: 'agent',
    steps: vms => [{ title: `Restarting kube-proxy on ${shortList(vms)}`, run: () => mapFew(vms, restart) }],
    goal: vms => healthy(session, vms, faultsOf),
  };
}

/** One controller tries new settings, and puts the old ones back by itself. Then each other node's pod is replaced. */
export async function kubeProxySteps(context: SyncContext): Promise<Plan> {
  const { session, options, survey: { nodes, shared } } = context;
  const restart = (chosen: NodeSurvey[]): Promise<Plan> =>
    rollOut(session, [restartingKubeProxy(context, chosen)], options);
  if (!shared?.kubeProxy) return restart(nodes.filter(node => node.kubeProxy.length > 0));
  const first = firstController(context);
  const change = { ...shared.kubeProxy, mounts: [], unmounts: [] };
  return [
    { title: `Trying kube-proxy's settings on ${first.vm.name}`, run: () => transact(context, first, change) },
    ...await restart(nodes.filter(node => node !== first)),
  ];
}
