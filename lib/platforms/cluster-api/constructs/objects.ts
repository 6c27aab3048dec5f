/* The objects of Cluster API (v1beta2) and of CAPK, its provider for KubeVirt. */

import { ClusterApiInput, MachineInput } from './input';
import { grant, KubernetesObject, rule, serviceAccount } from '../../../bootstrap/model/objects';
import { labelsOf } from '../../../bootstrap/settings/role-labels';
import { ClusterSpec } from '../../../cluster/spec';
import { NodeSpec, taintList } from '../../../cluster/spec/pools';
import { AUTOSCALE_BOUNDS, labelList } from '../../../description/labels';
import { DEFAULT_API_PORT } from '../../../description/ports';
import { quantity } from '../../../util/quantity';
import { CLUSTER_NAME_LABEL } from '../../kubevirt/constructs/cloud-provider';
import { Labels, Metadata, Tenant } from '../../kubevirt/constructs/tenant';

/** Cluster API's main API group. Its other groups end with this name. */
export const CORE = 'cluster.x-k8s.io';
const VERSIONS: Record<string, string> = {
  KubevirtCluster: `infrastructure.${CORE}/v1alpha1`,
  KubevirtMachineTemplate: `infrastructure.${CORE}/v1alpha1`,
  KubeadmControlPlane: `controlplane.${CORE}/v1beta2`,
  KubeadmConfigTemplate: `bootstrap.${CORE}/v1beta2`,
  ClusterResourceSet: `addons.${CORE}/v1beta2`,
};
/** Cluster API replaces a controller this many days before its certificates expire. */
const RENEWAL_DAYS = 30;
/**
 * By default Cluster API gives up deleting a Machine's Node after ten seconds. It needs longer to get back to the API
 * if it has just removed the controller that it was connected to, and nothing else would delete that Node.
 */
const DELETION = { nodeDeletionTimeoutSeconds: 0 };

/** Cluster API copies a Machine's role labels to its Node, which may not give itself those. */
function machineMetadata(labels: Labels, node: NodeSpec): object {
  return { labels: { ...labelsOf(node).roles, ...labels } };
}

/** An object's metadata, with the label by which Cluster API finds a cluster's objects. */
export function clusterMetadata(tenant: Tenant, name: string, labels: Labels = {}, annotations?: Labels): Metadata {
  return tenant.metadata(name, { labels: { ...labels, [CLUSTER_NAME_LABEL]: tenant.infraId }, annotations });
}

export function capiObject(kind: string, metadata: Metadata, spec: object): KubernetesObject {
  return { apiVersion: VERSIONS[kind] ?? `${CORE}/v1beta2`, kind, metadata, spec };
}

function reference(kind: string, name: string): object {
  return { apiGroup: VERSIONS[kind].split('/')[0], kind, name };
}

export function infraSecretRef(tenant: Tenant, { externalInfra }: ClusterApiInput): object | undefined {
  if (!externalInfra) return undefined;
  return { apiVersion: 'v1', kind: 'Secret', name: externalInfra.secretName, namespace: tenant.namespace };
}

export function clusterObjects(
  tenant: Tenant, infra: Tenant, spec: ClusterSpec, input: ClusterApiInput,
): KubernetesObject[] {
  const metadata = clusterMetadata(tenant, spec.infraId);
  const { host, port = DEFAULT_API_PORT } = spec.apiEndpoint;
  const { type = 'ClusterIP', ...own } = input.apiService ?? {};
  const { name: _, ...serviceMetadata } = infra.metadata('', own);
  return [
    capiObject('KubevirtCluster', metadata, {
      controlPlaneEndpoint: host && { host, port },
      // CAPK chooses the namespace of the Service and that of the VMs separately, so both are spelt out.
      controlPlaneServiceTemplate: { metadata: serviceMetadata, spec: { type } },
      infraClusterSecretRef: infraSecretRef(tenant, input),
    }),
    capiObject('Cluster', metadata, {
      clusterNetwork: {
        pods: { cidrBlocks: spec.podCidrs.map(String) },
        services: { cidrBlocks: spec.serviceCidrs.map(String) },
        serviceDomain: spec.clusterDomain,
      },
      infrastructureRef: reference('KubevirtCluster', spec.infraId),
      controlPlaneRef: reference('KubeadmControlPlane', tenant.name('controllers')),
    }),
  ];
}

export interface PoolParts {
  /** A node that stands for every machine of the pool. */
  readonly node: NodeSpec;
  readonly count: number;
  readonly options: MachineInput;
  /** The name of the pool's KubevirtMachineTemplate. */
  readonly machineTemplate: string;
}

export function controlPlane(tenant: Tenant, parts: PoolParts, kubeadmConfigSpec: object): KubernetesObject {
  const { node, count, machineTemplate } = parts;
  const infrastructureRef = reference('KubevirtMachineTemplate', machineTemplate);
  const labels = tenant.poolLabels(node);
  return capiObject('KubeadmControlPlane', clusterMetadata(tenant, tenant.name(node.pool), labels), {
    replicas: count,
    version: `v${node.kubernetesVersion.full}`,
    rollout: { before: { certificatesExpiryDays: RENEWAL_DAYS } },
    machineTemplate: { metadata: machineMetadata(labels, node), spec: { infrastructureRef, deletion: DELETION } },
    kubeadmConfigSpec,
  });
}

function autoscalerAnnotations({ node, options: { autoscale, instancetype } }: PoolParts): Labels | undefined {
  // The autoscaler must know what a node would offer before it starts the first one of an empty pool.
  const capacity = {
    ...!instancetype && { cpu: String(node.cpus), memory: quantity(node.memoryMiB) },
    'ephemeral-disk': quantity(node.diskMiB),
    'labels': labelList({ ...node.labels, 'kubernetes.io/arch': node.image.architecture }),
    ...node.taints.length > 0 && { taints: taintList(node) },
  };
  const capacityAnnotations = Object.entries(capacity)
    .map(([key, value]) => [`capacity.cluster-autoscaler.kubernetes.io/${key}`, value]);
  return autoscale && {
    [AUTOSCALE_BOUNDS.min]: String(autoscale.min),
    [AUTOSCALE_BOUNDS.max]: String(autoscale.max),
    ...Object.fromEntries(capacityAnnotations),
  };
}

export function machineDeployment(tenant: Tenant, parts: PoolParts, configTemplate: string): KubernetesObject {
  const { node, count, options, machineTemplate } = parts;
  const annotations = autoscalerAnnotations(parts);
  const metadata = clusterMetadata(tenant, tenant.name(node.pool), tenant.poolLabels(node), annotations);
  // Cluster API adds the cluster's and the deployment's name. Left out here, they would conflict at the next apply.
  const labels = { ...metadata.labels, [`${CORE}/deployment-name`]: metadata.name };
  return capiObject('MachineDeployment', metadata, {
    clusterName: tenant.infraId,
    replicas: options.autoscale ? undefined : count,
    remediation: { maxInFlight: 1 },
    // Cluster API makes a new machine before it drains an old one, so its surge is what sets the pace.
    rollout: node.maxUnavailable && {
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: node.maxUnavailable, maxUnavailable: 0 } },
    },
    selector: { matchLabels: labels },
    template: {
      metadata: machineMetadata(labels, node),
      spec: {
        clusterName: tenant.infraId,
        version: `v${node.kubernetesVersion.full}`,
        bootstrap: { configRef: reference('KubeadmConfigTemplate', configTemplate) },
        infrastructureRef: reference('KubevirtMachineTemplate', machineTemplate),
        deletion: DELETION,
      },
    },
  });
}

/** @param layers the pool's health check, and then the platform's if that is not yet merged into it */
export function startupMinutesOf(...layers: MachineInput['healthCheck'][]): number {
  return layers.map(layer => layer && layer.startupMinutes).find(Boolean) || 30;
}

export function healthCheck(tenant: Tenant, { node, options }: PoolParts): KubernetesObject[] {
  if (options.healthCheck === false) return [];
  const { unhealthyMinutes = 5 } = options.healthCheck ?? {};
  const metadata = clusterMetadata(tenant, tenant.name(node.pool), tenant.poolLabels(node));
  return [capiObject('MachineHealthCheck', metadata, {
    clusterName: tenant.infraId,
    selector: { matchLabels: metadata.labels },
    checks: {
      nodeStartupTimeoutSeconds: startupMinutesOf(options.healthCheck) * 60,
      unhealthyNodeConditions: ['False', 'Unknown']
        .map(status => ({ type: 'Ready', status, timeoutSeconds: unhealthyMinutes * 60 })),
    },
  })];
}

/** CAPK's account in the namespace of an external infra cluster. Kubernetes fills the token into the Secret. */
export function infraAccount(infra: Tenant): KubernetesObject[] {
  const metadata = infra.metadata(infra.name('capk'));
  const annotations = { 'kubernetes.io/service-account.name': metadata.name };
  const token = infra.metadata(metadata.name, { annotations });
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    { apiVersion: 'v1', kind: 'Secret', metadata: token, type: 'kubernetes.io/service-account-token' },
    ...grant(metadata, serviceAccount(metadata), [
      rule('kubevirt.io', 'virtualmachines', 'get create update delete'),
      rule('kubevirt.io', 'virtualmachineinstances', 'get delete'),
      rule('cdi.kubevirt.io', 'datavolumes', 'get'),
      rule('', 'secrets', 'get create update delete'),
      rule('', 'services', 'create'),
      rule('', 'services', 'get delete', [infra.name('lb')]),
    ]),
  ];
}
