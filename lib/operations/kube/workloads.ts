/* Judges the objects that run pods by what the API says of them. */
import { Kubectl, KubeObject } from './client';
import { ControlPlane } from './control-plane';
import { Reference } from './objects';
import { conditionOf, isReady, WithConditions } from './shapes';
import { labelList } from '../../description/labels';

interface ContainerStatus {
  ready?: boolean;
  restartCount?: number;
  state?: { waiting?: { reason?: string; message?: string }; terminated?: { reason?: string; exitCode: number } };
}

/** The fields of a DaemonSet, Deployment, StatefulSet, Job or Pod that say how it is doing. */
export interface Workload extends KubeObject {
  spec: {
    replicas?: number;
    paused?: boolean;
    suspend?: boolean;
    selector?: { matchLabels?: Record<string, string> };
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  };
  status: WithConditions & {
    observedGeneration?: number;
    desiredNumberScheduled?: number;
    numberReady?: number;
    updatedNumberScheduled?: number;
    replicas?: number;
    readyReplicas?: number;
    updatedReplicas?: number;
    ready?: number;
    phase?: string;
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

/** Those of all namespaces. */
export function listWorkloads(controlPlane: ControlPlane, withPods: boolean = false): Promise<Workload[]> {
  const kinds = `daemonsets,deployments,statefulsets,jobs${withPods ? ',pods' : ''}`;
  return controlPlane.list<Workload>(kinds, '--all-namespaces', '--show-managed-fields');
}

/** Names a workload, as in `Deployment shop/web`. */
export function workloadName({ kind, metadata }: Pick<Reference, 'kind' | 'metadata'>): string {
  return `${kind} ${metadata.namespace || 'default'}/${metadata.name}`;
}

/** Whether it is meant to replace all its pods. If so, the old ones that stay ready say nothing of the new ones. */
export function rollsOut({ kind, spec: { paused, updateStrategy: strategy } }: Workload): boolean {
  return kind === 'Deployment' ? !paused : strategy?.type === 'RollingUpdate' && !strategy.rollingUpdate?.partition;
}

/** What keeps a workload from being healthy, as a clause that follows its name. Undefined for a healthy one. */
export function shortfallOf(workload: Workload): string | undefined {
  const { kind, metadata, spec, status } = workload;
  if (kind === 'Pod') {
    return status.phase === 'Succeeded' || isReady(workload) ? undefined : 'is not ready';
  }
  if (kind === 'Job') {
    if (conditionOf(workload, 'Failed')) return 'has failed';
    return conditionOf(workload, 'Complete') || spec.suspend || status.ready ? undefined : 'does not run';
  }
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0)) return 'has only just been applied';
  if (kind === 'DaemonSet') {
    const { numberReady = 0, updatedNumberScheduled: updated = 0, desiredNumberScheduled: nodes = 0 } = status;
    if (numberReady < nodes) return `is ready on ${numberReady} of ${nodes} nodes`;
    return rollsOut(workload) && updated < nodes ? 'is still rolling out' : undefined;
  }
  const { readyReplicas = 0, updatedReplicas = 0, replicas = 0 } = status;
  const wanted = spec.replicas ?? 1;
  if (readyReplicas < wanted) return `has ${readyReplicas} of ${wanted} pods ready`;
  return rollsOut(workload) && updatedReplicas < replicas ? 'is still rolling out' : undefined;
}

/** Whether a container of the pod has failed again and again, so that the kubelet waits ever longer to restart it. */
export function isBackingOff({ status: { initContainerStatuses = [], containerStatuses = [] } }: Workload): boolean {
  return [...initContainerStatuses, ...containerStatuses].some(({ ready, restartCount }) => !ready && restartCount);
}

/** Why a pod is not ready, in Kubernetes' own words, such as ErrImagePull and its message. */
function reasonOf(pod: Workload): string | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status;
  const causes = [...initContainerStatuses, ...containerStatuses].flatMap(({ state: { waiting, terminated } = {} }) => {
    if (terminated?.exitCode) return { reason: terminated.reason, message: `exit code ${terminated.exitCode}` };
    return waiting ?? [];
  });
  const cause = conditionOf(pod, 'PodScheduled', 'False') ?? causes[0] ?? conditionOf(pod, 'Ready', 'False');
  return cause && [cause.reason, cause.message].filter(Boolean).join(': ');
}

async function podsOf(kubectl: Kubectl, workload: Workload): Promise<Workload[]> {
  if (workload.kind === 'Pod') return [workload];
  const labels = workload.spec.selector?.matchLabels;
  if (!labels) return [];
  return kubectl.list('pods', '--namespace', workload.metadata.namespace!, '--selector', labelList(labels));
}

/** Describes an unhealthy workload, with the reason that one of its pods gives. */
export async function describeFault(kubectl: Kubectl, workload: Workload): Promise<string> {
  const unready = (await podsOf(kubectl, workload)).filter(shortfallOf);
  const ownCondition = conditionOf(workload, 'ReplicaFailure') ?? conditionOf(workload, 'Failed');
  const reason = unready.map(reasonOf).find(Boolean) ?? ownCondition?.message;
  return `${workloadName(workload)}, which ${shortfallOf(workload)}${reason ? ` (${reason})` : ''}`;
}
