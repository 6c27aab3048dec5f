/* Reads how far Cluster API has come with a cluster's pools. */

import { isDeepStrictEqual } from 'node:util';
import { AUTOSCALE_BOUNDS, POOL_LABEL } from '../../../description/labels';
import { Kubectl, KubeObject } from '../../../operations/kube/client';
import { conditionOf, WithConditions } from '../../../operations/kube/shapes';
import { KUBEVIRT_CLUSTER, MACHINE } from '../../kubevirt/driver/kinds';

export const MACHINE_DEPLOYMENT = 'machinedeployments.cluster.x-k8s.io';
export const CONTROL_PLANE = 'kubeadmcontrolplanes.controlplane.cluster.x-k8s.io';
const KINDS = [
  'clusters.cluster.x-k8s.io', CONTROL_PLANE, MACHINE_DEPLOYMENT, 'machinesets.cluster.x-k8s.io', MACHINE,
  KUBEVIRT_CLUSTER, 'kubevirtmachines.infrastructure.cluster.x-k8s.io',
];

/** A KubeadmControlPlane or a MachineDeployment. The other kinds have some of the same fields. */
export interface Pool extends KubeObject {
  spec: {
    replicas?: number;
    version?: string;
    kubeadmConfigSpec?: object;
    machineTemplate?: { spec?: { infrastructureRef?: { name: string } } };
    template?: { spec: { version?: string; bootstrap?: object; infrastructureRef?: { name: string } } };
  };
  status?: WithConditions
    & Partial<Record<'observedGeneration' | 'replicas' | 'availableReplicas' | 'upToDateReplicas', number>>;
}

export function isPool(object: KubeObject): object is Pool {
  return object.kind === 'KubeadmControlPlane' || object.kind === 'MachineDeployment';
}

export function poolOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[POOL_LABEL];
}

/** Undefined for a pool of a fixed size. */
export function boundsOf({ metadata: { annotations = {} } }: KubeObject): { min: number; max: number } | undefined {
  const [min, max] = [AUTOSCALE_BOUNDS.min, AUTOSCALE_BOUNDS.max].map(key => annotations[key]);
  return min && max ? { min: Number(min), max: Number(max) } : undefined;
}

/** Whether both make the same machines. If not, Cluster API replaces those of the one with those of the other. */
export function makeSameMachines(...pools: [Pool, Pool]): boolean {
  const [one, other] = pools.map(({ spec: { version, kubeadmConfigSpec, machineTemplate, template } }) => template
    ? [template.spec.version, template.spec.bootstrap, template.spec.infrastructureRef]
    : [version, kubeadmConfigSpec, machineTemplate?.spec?.infrastructureRef]);
  return isDeepStrictEqual(one, other);
}

function messageOf(pool: Pool, type: string, value?: string): string | undefined {
  const condition = conditionOf(pool, type, value);
  return condition && (condition.message?.replace(/\s*\n\s*/g, ' ') || type);
}

/** What a pool still lacks. Undefined if it has just the described machines, and all of them are available. */
function progressOf(pool: Pool, objects: Pool[]): string | undefined {
  const { metadata, spec: { replicas: wanted = 0 }, status = {} } = pool;
  const { observedGeneration, replicas = 0, upToDateReplicas = 0, availableReplicas = 0 } = status;
  if (metadata.deletionTimestamp) return 'to be deleted';
  if (messageOf(pool, 'Paused')) return 'to be resumed, because it is paused';
  // While Cluster API cannot reach the cluster, only a control plane's conditions show that it has been looked at.
  const isNoticed = [status, ...status.conditions ?? []].some(part => part.observedGeneration === metadata.generation);
  if (!isNoticed) return 'to be noticed by Cluster API';
  // Just after an edit, a MachineDeployment still counts the machines of its old MachineSet as up to date.
  const hasOldSet = objects.some(set => set.kind === 'MachineSet' && poolOf(set) === poolOf(pool)
    && !makeSameMachines(set, pool) && Boolean(set.spec.replicas || set.status?.replicas));
  // Within its bounds, the machines that the autoscaler is adding or removing are no deploy's business.
  const bounds = boundsOf(pool);
  const isDone = bounds ? availableReplicas >= bounds.min && replicas <= bounds.max
    : [replicas, upToDateReplicas, availableReplicas].every(count => count === wanted);
  if (isDone && !hasOldSet && observedGeneration === metadata.generation) return undefined;
  return `to roll out (${wanted} wanted, ${replicas} there, `
    + `${upToDateReplicas} up to date, ${availableReplicas} available)`;
}

/** What holds a pool up, in the managers' own words. They name a PodDisruptionBudget that blocks a drain, for one. */
function obstaclesOf(object: Pool): string[] {
  const { kind, metadata: { name } } = object;
  const said = (what: string, message?: string): string[] => message ? [`${what} (${message})`] : [];
  switch (kind) {
    case 'Machine': return said(`the Machine ${name} to go`, messageOf(object, 'Deleting'));
    case 'Cluster': return said('Cluster API to reach the API', messageOf(object, 'RemoteConnectionProbe', 'False'));
    case 'KubevirtCluster': return said('the API\'s Service', messageOf(object, 'LoadBalancerAvailable', 'False'));
    case 'KubevirtMachine': return conditionOf(object, 'VMProvisioned', 'False')?.reason === 'VMCreateFailed'
      ? said(`the VM ${name}`, messageOf(object, 'VMProvisioned', 'False')) : [];
    default: return [];
  }
}

/** What Cluster API has yet to do, by pool. Each entry completes "waiting for". */
export async function rolloutOf(management: Kubectl, infraId: string): Promise<Map<string, string[]>> {
  const objects = await management.list<Pool>(KINDS.join(), `--selector=cluster.x-k8s.io/cluster-name=${infraId}`);
  return new Map(objects.filter(isPool).map(pool => {
    const progress = progressOf(pool, objects);
    // What belongs to no pool is told once, with the controllers.
    const isItsOwn = (one: Pool): boolean =>
      poolOf(one) ? poolOf(one) === poolOf(pool) : Boolean(progress) && pool.kind === 'KubeadmControlPlane';
    const obstacles = progress || !boundsOf(pool) ? objects.filter(isItsOwn).flatMap(obstaclesOf) : [];
    return [poolOf(pool)!, [...progress ? [`the pool ${poolOf(pool)} ${progress}`] : [], ...obstacles]];
  }));
}
