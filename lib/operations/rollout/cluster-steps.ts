/* The steps that change the settings that all nodes share in the cluster's API. */

import { SyncContext, transact } from './node-steps';
import { DescribedVm } from '../../description/cluster';
import { API_SECONDS, controlPlaneOf, STEP_SECONDS } from '../kube/control-plane';
import { nodeFaults, untilHealthy } from '../observe/health';
import { SharedEdit } from '../plan/nodes/shared-settings';
import { KUBE_PROXY_PODS, listKubeProxyPods, NodeSurvey } from '../plan/survey';
import { until } from '../session/process';
import { Session } from '../session/session';
import { Step } from '../session/steps';

function firstController({ survey }: SyncContext): NodeSurvey {
  return survey.nodes.find(({ vm }) => vm.role === 'controller')!;
}

export async function applyShared(session: Session, controller: DescribedVm, edits: SharedEdit[]): Promise<void> {
  // The edits of one object all have the same command.
  const byCommand = new Map(edits.filter(edit => !edit.obstacle)
    .map(edit => [String(edit.kubectl ?? edit.kubeadmPhase), edit]));
  for (const { kubectl, kubeadmPhase } of byCommand.values()) {
    await until('the API', API_SECONDS, () => kubectl
      ? controlPlaneOf(session).kubectl(kubectl)
      : session.remote.call(controller, 'shared.sh', [['run_kubeadm_phase', ...kubeadmPhase!.split(' ')]]));
  }
}

export function sharedSteps(context: SyncContext, title: string, edits: SharedEdit[]): Step[] {
  const run = (): Promise<void> => applyShared(context.session, firstController(context)?.vm, edits);
  return edits.some(edit => !edit.obstacle) ? [{ title, run }] : [];
}

function restartKubeProxyStep({ session, options }: SyncContext, { vm }: NodeSurvey): Step {
  const controlPlane = controlPlaneOf(session);
  const selectors = [...KUBE_PROXY_PODS, `--field-selector=spec.nodeName=${vm.name}`];
  return {
    title: `Restarting kube-proxy on ${vm.name}`,
    async run() {
      await controlPlane.kubectl(['delete', 'pods', ...selectors], { timeoutSeconds: API_SECONDS });
      await untilHealthy(`kube-proxy on ${vm.name}`, options.timeoutSeconds ?? STEP_SECONDS, async () => {
        const hasPod = (await listKubeProxyPods(controlPlane))
          .some(({ spec, status }) => spec!.nodeName === vm.name && status?.phase === 'Running');
        return hasPod ? nodeFaults(session, vm) : ['its new pod does not run yet'];
      });
    },
  };
}

/** One controller tries new settings, and puts the old ones back by itself. Then each other node's pod is replaced. */
export function kubeProxySteps(context: SyncContext): Step[] {
  const { nodes, shared } = context.survey;
  if (!shared?.kubeProxy) {
    return nodes.filter(node => node.kubeProxy.length > 0).map(node => restartKubeProxyStep(context, node));
  }
  const first = firstController(context);
  const change = { ...shared.kubeProxy, mounts: [], unmounts: [] };
  return [
    { title: `Trying kube-proxy's settings on ${first.vm.name}`, run: () => transact(context, first, change) },
    ...nodes.filter(node => node !== first).map(node => restartKubeProxyStep(context, node)),
  ];
}
